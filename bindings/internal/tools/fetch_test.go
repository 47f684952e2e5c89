package tools

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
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
	allowed, err := newGuard([]string{"Wiki.Internal", "http://localhost:8080/", "::1"})
	filestest.OK(t, err)
	for hostPort, want := range map[[2]string]bool{
		{"wiki.internal.", "443"}: true, {"localhost", "8080"}: true, {"::1", "80"}: true,
		{"localhost", "22"}: false, {"x.wiki.internal", "443"}: false,
	} {
		filestest.Equal(t, allowed.allows(hostPort[0], hostPort[1]), want)
	}
	for _, host := range []string{"", "*.internal", "10.0.0.0/8"} {
		_, err := newGuard([]string{host})
		filestest.Fails(t, err, "is not a host")
	}
}

func serve(t *testing.T, handler http.HandlerFunc) (server *httptest.Server, requests *atomic.Int32) {
	requests = &atomic.Int32{}
	server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return server, requests
}

func TestFetchRefusesPrivateHosts(t *testing.T) {
	private, requests := serve(t, http.NotFound)
	allowed, _ := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, private.URL, http.StatusFound) })
	box, _ := newBox(t, Config{Allow: everything, FetchHosts: []string{allowed.URL}}, nil)
	a := newAgent(t, box, nil, "")
	for _, address := range []string{private.URL, strings.Replace(private.URL, "127.0.0.1", "localhost", 1), allowed.URL} {
		a.refused("fetch", input{"url": address}, "not on the public internet", "allow_hosts")
	}
	filestest.Equal(t, requests.Load(), 0)
	a.refused("fetch", input{"url": "file:///a.txt"}, "must start with http")
}

func TestFetch(t *testing.T) {
	long := strings.Repeat("a", 2000) + strings.Repeat("한글", 20_000)
	server, requests := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/long":
			w.Header().Set("Content-Type", "text/plain")
			_, _ = io.WriteString(w, long)
		case "/korean":
			w.Header().Set("Content-Type", "text/html; charset=euc-kr")
			_, _ = io.WriteString(w, "<p>\xc7\xd1\xb1\xdb</p>")
		case "/image":
			_, _ = io.WriteString(w, "\x89PNG\r\n\x1a\n\x00")
		case "/inflates":
			w.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(w)
			_, _ = zipped.Write(make([]byte, maxDownload+1))
			_ = zipped.Close()
		default:
			http.Error(w, "no such page", http.StatusNotFound)
		}
	})
	box, _ := newBox(t, Config{Allow: everything, FetchHosts: []string{server.URL}}, nil)
	a := newAgent(t, box, nil, "")
	pages := a.pages("fetch", input{"url": server.URL + "/long"})
	filestest.Equal(t, strings.ReplaceAll(strings.Join(pages, ""), "\n", "") == long, true)
	filestest.Equal(t, []int{len(pages), int(requests.Load())}, []int{3, 1})
	filestest.Equal(t, a.host.Log, []string{"unchecked"})
	filestest.Equal(t, a.use("fetch", input{"url": server.URL + "/korean"}), "한글")
	a.refused("fetch", input{"url": server.URL + "/image"}, "image/png", "not text")
	a.refused("fetch", input{"url": server.URL + "/inflates"}, "limit of 10 MB")
	a.refused("fetch", input{"url": server.URL + "/gone"}, "404", "no such page")
}

func TestReadableText(t *testing.T) {
	const page = `<!doctype html><title>Guide</title><style>p { color: red }</style><script>if (a < b) run("<p>")</script>
<h2> Set <b>up</b></h2><p>Tom &amp; Jerry,
  see <a href="../faq">the <i>FAQ</i></a> or <a href="#top">the top</a>.<svg><text>icon</text></svg></p>
<ul><li></li><li>one<li><p>two</p></ul><pre>if x {
    y
}</pre><table><tr><th>a<th>b<tr><td><td><img alt="two"></table>`
	base, _ := url.Parse("https://example.com/docs/guide/")
	filestest.Equal(t, readableText(page, base),
		"Guide\n\n## Set up\n\nTom & Jerry, see [the FAQ](https://example.com/docs/faq) or the top.\n\n- one\n\n- two\n\n```\nif x {\n    y\n}\n```\n\n| a | b\n| | two")
}
