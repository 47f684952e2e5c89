package tools

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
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

// A guard connects only to public addresses and to the hosts that it lists.
type guard []allowedHost

// An allowedHost with no port allows every port.
type allowedHost struct{ name, port string }

func newGuard(hosts []string) (guard, error) {
	var allowed guard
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
			return nil, fmt.Errorf(`allow_hosts under [fetch]: %q is not a host: write a name or address, such as "wiki.internal" or "localhost:8080"`, typed)
		}
		allowed = append(allowed, allowedHost{hostKey(parsed.Hostname()), parsed.Port()})
	}
	return allowed, nil
}

func hostKey(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }

func (g guard) allows(name, port string) bool {
	return slices.Contains(g, allowedHost{hostKey(name), port}) || slices.Contains(g, allowedHost{name: hostKey(name)})
}

// dial checks the address that is about to be connected to, so no answer from DNS and no redirect gets by.
func (g guard) dial(ctx context.Context, network, hostPort string) (net.Conn, error) {
	name, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	var dialer net.Dialer
	if !g.allows(name, port) {
		dialer.Control = func(_, resolved string, _ syscall.RawConn) error {
			if address, err := netip.ParseAddrPort(resolved); err != nil || !isPublic(address.Addr()) {
				return &privateHostError{hostPort}
			}
			return nil
		}
	}
	return dialer.DialContext(ctx, network, hostPort)
}

type privateHostError struct{ host string }

func (e *privateHostError) Error() string {
	return fmt.Sprintf("%s is not on the public internet: a person can add it to allow_hosts under [fetch] in baton.toml", e.host)
}
