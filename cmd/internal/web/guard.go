package web

import (
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/baton/baton/cmd/internal/child"
)

// maxBodyBytes bounds a request.
const maxBodyBytes = 8 << 20

// The page may load only its own files, and can turn no text into markup or script.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// guard keeps other web sites out: by Host those that point a name of theirs here, by Origin the rest.
func (s *server) guard(next http.Handler) http.Handler {
	return handler(func(w http.ResponseWriter, r *http.Request) error {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		if name := (&url.URL{Host: r.Host}).Hostname(); !s.answersTo(name) {
			return refuse(child.Forbidden, "this server does not answer to the name %.100q; to allow it, start the server with --host NAME", name)
		}
		if origin := r.Header.Get("Origin"); origin != "" && !slices.Contains([]string{"http://" + r.Host, "https://" + r.Host}, origin) {
			return refuse(child.Forbidden, "pages from %.100q may not call this server", origin)
		}
		next.ServeHTTP(w, r)
		return nil
	})
}

// answersTo accepts any address, because only a name can be made to point somewhere else.
func (s *server) answersTo(name string) bool {
	matches := func(host string) bool { return strings.EqualFold(host, name) }
	return net.ParseIP(name) != nil || matches("localhost") || slices.ContainsFunc(s.Hosts, matches)
}

// authorised takes the token from a header alone. A cookie would go to every other port of the host too.
func (s *server) authorised(next http.Handler) http.Handler {
	return handler(func(w http.ResponseWriter, r *http.Request) error {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(token), []byte(s.Token)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			return refuse(unauthorised, "send the header Authorization: Bearer TOKEN, with the token that baton serve was given or printed")
		}
		next.ServeHTTP(w, r)
		return nil
	})
}
