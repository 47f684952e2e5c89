package network

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/internal/files/filestest"
)

// This test makes no connection.
func TestWhichAddressesArePublic(t *testing.T) {
	for addresses, want := range map[string]bool{
		"8.8.8.8 172.32.0.1 100.128.0.1 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808": true,
		"127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 198.18.0.1 224.0.0.1 255.255.255.255 " +
			":: ::1 fe80::1%eth0 fc00::1 fec0::1 ff02::1 ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1": false,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if isPublic(netip.MustParseAddr(address)) != want {
				t.Errorf("%s: want %v", address, want)
			}
		}
	}
}

func TestAllowedHosts(t *testing.T) {
	allowed, err := NewGuard([]string{"Wiki.Internal", "http://localhost:8080/", "::1"}, nil)
	filestest.OK(t, err)
	for hostPort, want := range map[[2]string]bool{
		{"wiki.internal.", "443"}: true, {"localhost", "8080"}: true, {"::1", "80"}: true,
		{"localhost", "22"}: false, {"x.wiki.internal", "443"}: false,
	} {
		filestest.Equal(t, allowed.allows(hostPort[0], hostPort[1]), want)
	}
	for _, host := range []string{"", "*.internal", "10.0.0.0/8"} {
		_, err := NewGuard([]string{host}, nil)
		filestest.Fails(t, err, "is not a host")
	}
}
