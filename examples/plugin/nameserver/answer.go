package nameserver

import "github.com/miekg/dns"

// maxUDP is the largest message that common paths carry without fragments.
const maxUDP = 1232

// ServeDNS implements [dns.Handler].
func (s *Server) ServeDNS(w dns.ResponseWriter, query *dns.Msg) {
	reply, size := s.Reply(query), dns.MaxMsgSize
	if w.LocalAddr().Network() == "udp" {
		size = dns.MinMsgSize
		if opt := query.IsEdns0(); opt != nil {
			size = min(int(opt.UDPSize()), maxUDP)
		}
	}
	reply.Truncate(size)
	_ = w.WriteMsg(reply) // a client that gets none asks again
}

// Reply returns the answer to a query, whatever its size.
func (s *Server) Reply(query *dns.Msg) *dns.Msg {
	reply := new(dns.Msg).SetReply(query)
	opt := query.IsEdns0()
	if opt != nil {
		reply.SetEdns0(maxUDP, false)
	}
	switch {
	case opt != nil && opt.Version() != 0:
		reply.Rcode = dns.RcodeBadVers
	case query.Opcode != dns.OpcodeQuery:
		reply.Rcode = dns.RcodeNotImplemented
	case len(query.Question) != 1:
		reply.Rcode = dns.RcodeFormatError
	default:
		s.answer(reply, query.Question[0])
	}
	return reply
}

func (s *Server) answer(reply *dns.Msg, q dns.Question) {
	name := dns.CanonicalName(q.Name)
	zone := s.zoneOf(name)
	if zone == "" || q.Qclass != dns.ClassINET || q.Qtype == dns.TypeAXFR || q.Qtype == dns.TypeIXFR {
		reply.Rcode = dns.RcodeRefused
		return
	}
	s.mu.RLock()
	found := s.names.find(name)
	s.mu.RUnlock()

	// Records repeat the name as it was asked, since resolvers check its case.
	var records []dns.RR
	if name == zone {
		records = append(records, s.soa(q.Name))
	} else if found.alias != "" { // which cannot stand beside the SOA
		records = append(records, &dns.CNAME{Hdr: s.header(q.Name, dns.TypeCNAME), Target: found.alias})
	}
	for _, ip := range found.ips {
		if ip.Unmap().Is4() {
			records = append(records, &dns.A{Hdr: s.header(q.Name, dns.TypeA), A: ip.Unmap().AsSlice()})
		} else {
			records = append(records, &dns.AAAA{Hdr: s.header(q.Name, dns.TypeAAAA), AAAA: ip.AsSlice()})
		}
	}
	for _, record := range records {
		if t := record.Header().Rrtype; t == q.Qtype || t == dns.TypeCNAME || q.Qtype == dns.TypeANY {
			reply.Answer = append(reply.Answer, record)
		}
	}
	reply.Authoritative = true
	if len(reply.Answer) == 0 {
		reply.Ns = []dns.RR{s.soa(zone)} // which says how long to remember that
	}
	if !found.exists && !s.hasZoneAt(name) {
		reply.Rcode = dns.RcodeNameError
	}
}

// zoneOf returns the nearest zone that holds name, or "".
func (s *Server) zoneOf(name string) string {
	for _, start := range dns.Split(name) {
		if s.zones[name[start:]] {
			return name[start:]
		}
	}
	return ""
}

// hasZoneAt reports whether a zone starts at name or below it.
func (s *Server) hasZoneAt(name string) bool {
	for zone := range s.zones {
		if dns.IsSubDomain(name, zone) {
			return true
		}
	}
	return false
}

func (s *Server) header(name string, recordType uint16) dns.RR_Header {
	return dns.RR_Header{Name: name, Rrtype: recordType, Class: dns.ClassINET, Ttl: s.ttl}
}

// soa has a constant serial, since the zone is never transferred.
func (s *Server) soa(zone string) dns.RR {
	return &dns.SOA{Hdr: s.header(zone, dns.TypeSOA), Ns: zone, Mbox: "nobody.invalid.", Serial: 1, Refresh: 3600, Retry: 600, Expire: 86400, Minttl: s.ttl}
}
