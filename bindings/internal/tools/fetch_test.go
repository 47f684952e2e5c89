package tools

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/baton/baton/bindings/internal/files/filestest"
	"github.com/baton/baton/bindings/internal/network"
)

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
			_, _ = zipped.Write(make([]byte, network.MaxBody+1))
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
