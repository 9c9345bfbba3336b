// Nameserver stands in for the image of CoreDNS in the conformance suite. It
// answers every question on port 53 with the address that the question came from.
package main

import (
	"log"
	"net"

	"github.com/miekg/dns"
)

func main() {
	answer := dns.HandlerFunc(func(w dns.ResponseWriter, question *dns.Msg) {
		host, _, _ := net.SplitHostPort(w.RemoteAddr().String())
		reply := new(dns.Msg).SetReply(question)
		for _, q := range question.Question {
			reply.Answer = append(reply.Answer, &dns.A{Hdr: dns.RR_Header{Name: q.Name, Rrtype: dns.TypeA, Class: dns.ClassINET}, A: net.ParseIP(host)})
		}
		if err := w.WriteMsg(reply); err != nil {
			log.Print(err)
		}
	})
	go func() { log.Fatal(dns.ListenAndServe(":53", "udp", answer)) }()
	log.Fatal(dns.ListenAndServe(":53", "tcp", answer))
}
