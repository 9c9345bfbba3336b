package haproxy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The files of a process, in its own folder.
const (
	configFile   = "haproxy.cfg"
	hostsFile    = "hosts.map"
	suffixesFile = "suffixes.map"
	pathsFile    = "paths.map"
)

// The descriptors that a process inherits.
const (
	socketFD    = 3
	firstPortFD = 4
)

const settings = `global
  expose-experimental-directives
  stats socket fd@%d level admin
  hard-stop-after %dms
%s
defaults
  mode http
  balance roundrobin
  http-reuse safe
  option redispatch 1
  timeout connect 5s
  timeout http-request 10s
  timeout http-keep-alive 75s
  timeout client 1h
  timeout server 1h

frontend routes
  option idle-close-on-response
  default_backend r-404
`

// plainInPath has the characters that stand in a path as they are.
const plainInPath = `\w/.~!$&'()*+,;=:@\[\]-`

// shortcut keeps a client from describing itself, and then settles the usual request:
// one with a plain path, for a plain route of a named host. All others go on.
var shortcut = `  tcp-request session set-var(sess.port) so_id
  http-request del-header '^(x[-_]forwarded[-_]|x[-_]real[-_]ip$|forwarded$)' -m reg
  http-request add-header x-forwarded-for %[src]
  http-request add-header x-forwarded-host %[req.fhdr(host)]
  http-request add-header x-forwarded-proto %[ssl_fc,iif(https,http)]
  http-request set-var(txn.path) path
  http-request set-var(txn.own) ` + hostAndPort + `,map_str(` + hostsFile + `),field(1,+),concat(,txn.path,/?),map_beg(` + pathsFile + `)
  acl settled var(txn.own) -m beg b r
  http-request allow if settled { var(txn.path) -m reg ` + quote(`^(?!.*/[./])[`+plainInPath+`]+$`) + ` } !{ req.fhdr(upgrade) -m found } !METH_TRACE
  http-request unset-var(txn.own)
`

const hostAndPort = "req.fhdr(host),field(1,:),lower,rtrim(.),concat(:,sess.port)"

// tidying spells the path as the table does. The normalisers would also change the
// query, so that is put aside meanwhile.
func tidying() string {
	escapes := ""
	for _, c := range "\"#<>\\^`{|}" {
		escapes += fmt.Sprintf(`,regsub('\x%02x','%%%02X',g)`, c, c)
	}
	return `  http-request deny deny_status 405 if METH_CONNECT
  http-request del-header upgrade if { req.fhdr(upgrade) -m reg -i '^(?!websocket$)' }
  acl untidy var(txn.query) -m found
  http-request set-var(txn.query) 'pathq,regsub(^[^?]*,)' if { path -m reg ` + quote(`/\.|[^`+plainInPath+`]`) + ` }
  http-request set-var(txn.path) ` + quote("path"+escapes) + ` if untidy
  http-request set-pathq %[var(txn.path)] if untidy
  http-request normalize-uri percent-decode-unreserved strict if untidy
  http-request normalize-uri percent-to-uppercase strict if untidy
  http-request normalize-uri path-strip-dot if untidy
  http-request normalize-uri path-strip-dotdot full if untidy
  http-request set-pathq %[path]%[var(txn.query)] if untidy
  http-request deny deny_status 400 if untidy { path -m reg ` + quote(`[^%`+plainInPath+`]|`+hiddenDots) + ` }
`
}

// undecoded refuses the paths that routes which decode them would read as others.
const undecoded = `  http-request deny deny_status 405 if METH_TRACE
  http-request deny deny_status 400 if { path -m reg '//|%(00|2[146-9ABCF]|3[ABD]|40|5[BD])' }
`

// lookup finds what the host's two tables say of the path.
const lookup = `
  http-request set-var(txn.path) path
  http-request set-var(txn.host) ` + hostAndPort + `
  http-request set-var(txn.tables) var(txn.host),map_str(` + hostsFile + `)
  acl known var(txn.tables) -m found
  http-request set-var(txn.tables) 'var(txn.host),regsub(^[^.]+,*),map_str(` + hostsFile + `)' unless known
  http-request set-var(txn.tables) var(txn.host),map_end(` + suffixesFile + `) unless known
  http-request set-var(txn.tables) so_id,regsub(^,:),map_end(` + suffixesFile + `) unless known
  http-request set-var(txn.own) var(txn.tables),field(1,+),concat(,txn.path,/?),map_beg(` + pathsFile + `)
  http-request set-var(txn.shared) var(txn.tables),field(2,+),concat(,txn.path,/?),map_beg(` + pathsFile + `) unless settled
  http-request set-var(txn.lot) rand(%d) unless settled
`

// unchained picks the pool for the requests that meet no chain.
const unchained = `  use_backend %[var(txn.own)] if settled
  use_backend %[var(txn.shared)] if !{ var(txn.own) -m found } { var(txn.shared) -m beg b r }
`

// files returns all that a process needs to start, with room for so many plain pools.
// It notes in each pool the servers that it is given.
func (p *plan) files(w *world, slots int) map[string]string {
	files := certificateFiles(w, p.config.Ports)
	var b strings.Builder
	threads := ""
	if p.config.Threads > 0 {
		threads = fmt.Sprintf("  nbthread %d\n", p.config.Threads)
	}
	fmt.Fprintf(&b, settings, socketFD, max(p.config.Drain.Milliseconds(), 1), threads)
	for i, port := range p.config.Ports {
		fmt.Fprintf(&b, "  bind fd@%d id %d%s\n", firstPortFD+i, port.Door.Port, tlsSettings(port, files))
	}
	b.WriteString(shortcut + tidying())
	if p.decodes {
		b.WriteString(undecoded)
	}
	fmt.Fprintf(&b, lookup, lots)
	b.WriteString(screening() + unchained)
	for _, name := range slices.Sorted(maps.Keys(p.acls)) {
		fmt.Fprintf(&b, "  acl %s %s\n", name, p.acls[name])
	}
	for _, table := range [...]string{"var(txn.own)", "var(txn.shared)"} {
		for _, name := range slices.Sorted(maps.Keys(p.chains)) {
			for _, line := range p.chains[name] {
				fmt.Fprintf(&b, "  use_backend %s\n", strings.Replace(line, inChain, "{ "+table+" -m beg "+name+" }", 1))
			}
		}
		fmt.Fprintf(&b, "  use_backend %%[%s,field(2,:)] if { %[1]s -m sub : }\n", table)
		b.WriteString("  use_backend %[var(txn.shared)] if { var(txn.shared) -m beg b r }\n")
	}
	for _, rules := range slices.Sorted(maps.Keys(failurePools)) {
		fmt.Fprintf(&b, "\nbackend %s\n  %s\n", failurePools[rules], rules)
	}
	for _, pool := range p.fresh {
		fmt.Fprintf(&b, "\nbackend %s\n  %s\n", pool.name, pool.rules)
		servers, cas := pool.wanted(w)
		if cas.name != "" && len(servers) > 0 {
			files[cas.name] = cas.content
		}
		for _, name := range slices.Sorted(maps.Keys(servers)) {
			pool.servers[name] = true
			fmt.Fprintf(&b, "  server %s %s\n", name, servers[name])
		}
	}
	for n := p.slots; n < slots; n++ {
		fmt.Fprintf(&b, "backend %s\n", slotName(n))
	}
	files[configFile] = b.String()
	files[hostsFile] = p.lines(func(p *part) map[string]string { return p.hosts })
	files[suffixesFile] = p.lines(func(p *part) map[string]string { return p.suffixes })
	files[pathsFile] = p.lines(func(p *part) map[string]string { return p.paths })
	return files
}

// lines returns a map's file with the longest key first, since of suffixes the first
// match wins.
func (p *plan) lines(of func(*part) map[string]string) string {
	all := map[string]string{}
	for _, part := range p.parts {
		maps.Copy(all, of(part))
	}
	var b strings.Builder
	for _, key := range slices.SortedFunc(maps.Keys(all), longestFirst) {
		b.WriteString(key + " " + all[key] + "\n")
	}
	return b.String()
}

func longestFirst(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), strings.Compare(a, b)) }
