package network

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"
)

// reserved are the ranges that are not the public internet, besides those that [netip.Addr] knows.
var reserved = []string{
	"0.0.0.0/8", "100.64.0.0/10", "168.63.129.16/32", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "198.18.0.0/15",
	"198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4",
	"2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20",
}

// isPublic reports whether an address is on the public internet.
func isPublic(address netip.Addr) bool {
	within := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) }
	address = address.Unmap().WithZone("")
	if within("64:ff9b::/96") { // NAT64, by which an IPv6 network reaches an IPv4 address.
		address, _ = netip.AddrFromSlice(address.AsSlice()[12:])
	}
	return address.IsGlobalUnicast() && !address.IsPrivate() && (address.Is4() || within("2000::/3")) && !slices.ContainsFunc(reserved, within)
}

// A Guard connects only to public addresses and to the hosts that it lists.
type Guard struct {
	allowed []allowedHost
	env     []string
}

// An allowedHost with no port allows every port.
type allowedHost struct{ name, port string }

// NewGuard takes the entries of allow_hosts, and the environment that names the certificates to trust.
func NewGuard(hosts, env []string) (Guard, error) {
	var allowed []allowedHost
	for _, typed := range hosts {
		address := strings.TrimSpace(typed)
		if ip, err := netip.ParseAddr(address); err == nil && ip.Is6() {
			address = "[" + address + "]"
		}
		if !strings.Contains(address, "://") {
			address = "//" + address
		}
		parsed, err := url.Parse(address)
		if err != nil || parsed.Hostname() == "" || strings.Contains(parsed.Host, "*") || strings.Trim(parsed.Path, "/") != "" {
			return Guard{}, fmt.Errorf(`allow_hosts under [fetch]: %q is not a host: write a name or address, such as "wiki.internal" or "localhost:8080"`, typed)
		}
		allowed = append(allowed, allowedHost{hostKey(parsed.Hostname()), parsed.Port()})
	}
	return Guard{allowed, env}, nil
}

// Transport returns a new transport that connects through the guard. It uses no proxy, which would hide from the
// guard where a request goes.
func (g Guard) Transport() *http.Transport {
	trusted := Client(g.env).Transport.(*http.Transport).TLSClientConfig.RootCAs
	return &http.Transport{DialContext: g.dial, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute, TLSClientConfig: &tls.Config{RootCAs: trusted}}
}

func hostKey(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }

func (g Guard) allows(name, port string) bool {
	return slices.Contains(g.allowed, allowedHost{hostKey(name), port}) || slices.Contains(g.allowed, allowedHost{name: hostKey(name)})
}

// dial checks the address that is about to be connected to, so no answer from DNS and no redirect gets by.
func (g Guard) dial(ctx context.Context, network, hostPort string) (net.Conn, error) {
	name, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	var dialer net.Dialer
	if !g.allows(name, port) {
		dialer.Control = func(_, resolved string, _ syscall.RawConn) error {
			if address, err := netip.ParseAddrPort(resolved); err != nil || !isPublic(address.Addr()) {
				return &PrivateHostError{hostPort}
			}
			return nil
		}
	}
	return dialer.DialContext(ctx, network, hostPort)
}

// A PrivateHostError is a connection that a [Guard] refused.
type PrivateHostError struct{ host string }

func (e *PrivateHostError) Error() string {
	return fmt.Sprintf("%s is not on the public internet: a person can add it to allow_hosts under [fetch] in baton.toml", e.host)
}
