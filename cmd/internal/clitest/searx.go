//go:build unix

package clitest

import (
	"fmt"
	"os/exec"
	"testing"
)

// StartSearx starts Debian's searx, whose API SearXNG has kept. Its one engine is a SQLite table of pages, so it reaches no other
// machine. rows are SQL values of title, url and content.
func StartSearx(t testing.TB, rows string) *Server {
	program := Tool(t, "searx-run")
	s := newServer(t, freePorts(t, 1)[0])
	database := s.write("pages.db", "")
	script := "create table pages (title, url, content); insert into pages values " + rows
	if output, err := exec.Command("python3", "-c", "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])", database, script).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	s.ready, s.argv = "/robots.txt", []string{program}
	s.env = []string{"SEARX_SETTINGS_PATH=" + s.write("settings.yml", fmt.Sprintf(`
general: {debug: false, instance_name: test}
brand: {git_url: "", git_branch: "", issue_url: "", docs_url: "", public_instances: "", wiki_url: "", twitter_url: ""}
search: {safe_search: 0, autocomplete: "", default_lang: "", ban_time_on_fail: 5, max_ban_time_on_fail: 120}
server: {port: %s, bind_address: 127.0.0.1, secret_key: for-tests, base_url: false, image_proxy: false, http_protocol_version: "1.0", method: GET, default_http_headers: {}}
ui: {static_path: /usr/share/python3-searx/static, templates_path: /usr/share/python3-searx/templates, default_theme: oscar, default_locale: "", theme_args: {oscar_style: logicodev}}
outgoing: {request_timeout: 30, useragent_suffix: "", pool_connections: 1, pool_maxsize: 1}
locales: {en: English}
doi_resolvers: {none: ""}
default_doi_resolver: none
engines:
  - {name: pages, engine: sqlite, shortcut: p, database: %q, result_template: default.html, query_str: "SELECT * FROM pages WHERE content LIKE '%%' || :query || '%%'"}
`, s.port, database))}
	return s.Start()
}
