// Package network makes HTTP connections. It applies the proxy and certificate variables of a project's environment,
// which net/http reads only from the process's own and so not from .env, and keeps fetch from private addresses.
package network

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/baton/baton/bindings/internal/process"
)

type settings struct {
	proxy httpproxy.Config
	// authorities are files of certificates to trust besides the system's.
	authorities [3]string
}

// clients maps settings to their client, so that connections outlive a reload.
var clients sync.Map

// Client returns the HTTP client for the proxy and certificate variables of an environment. It keeps a
// connection for each of hundreds of concurrent requests. It follows no redirect, since that would hand the
// key to another address.
func Client(env []string) *http.Client {
	get := func(name string) string {
		value, _ := process.Getenv(env, name)
		return value
	}
	either := func(name string) string { return cmp.Or(get(name), get(strings.ToLower(name))) }
	key := settings{
		httpproxy.Config{HTTPProxy: either("HTTP_PROXY"), HTTPSProxy: either("HTTPS_PROXY"), NoProxy: either("NO_PROXY")},
		[...]string{get("SSL_CERT_FILE"), get("NODE_EXTRA_CA_CERTS"), get("REQUESTS_CA_BUNDLE")},
	}
	if client, ok := clients.Load(key); ok {
		return client.(*http.Client)
	}
	const idleConnections = 1024
	proxy := key.proxy.ProxyFunc()
	transport := &http.Transport{
		Proxy:               func(request *http.Request) (*url.URL, error) { return proxy(request.URL) },
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: idleConnections,
		IdleConnTimeout:     90 * time.Second,
		TLSHandshakeTimeout: 30 * time.Second,
		TLSClientConfig:     &tls.Config{RootCAs: roots(key.authorities[:])},
	}
	client, _ := clients.LoadOrStore(key, &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})
	return client.(*http.Client)
}

// roots returns nil, which stands for the system's certificates, if the files add none. A file that cannot be
// read is passed over, as Go and Node do; the error for a server that is then not trusted names the variable.
func roots(files []string) (pool *x509.CertPool) {
	for _, file := range files {
		// Reading certificates takes as long as a short run, and Go reads the process's own file when it needs to.
		if file == "" || file == os.Getenv("SSL_CERT_FILE") {
			continue
		}
		if pem, err := os.ReadFile(file); err == nil {
			if pool == nil {
				system, _ := x509.SystemCertPool()
				pool = cmp.Or(system, x509.NewCertPool())
			}
			pool.AppendCertsFromPEM(pem)
		}
	}
	return pool
}
