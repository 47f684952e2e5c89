package main

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"

	"github.com/baton/baton/cmd/internal/clitest"
)

type object = map[string]any

// nodePackage returns a path in one of the packages that .ci/run installs.
func nodePackage(t *testing.T, path string) string {
	t.Helper()
	tools := os.Getenv("BATON_TEST_TOOLS")
	if tools == "" {
		t.Skipf("it needs %s; set BATON_TEST_TOOLS", path)
	}
	return filepath.Join(tools, "..", path)
}

// A restDescription is GitHub's own description of its REST API.
type restDescription struct{ root object }

var loadRESTDescription = sync.OnceValues(func() (d restDescription, err error) {
	text, err := os.ReadFile(filepath.Join(os.Getenv("BATON_TEST_TOOLS"), "../@octokit/openapi/generated/api.github.com.json"))
	if err == nil {
		err = json.Unmarshal(text, &d.root)
	}
	return d, err
})

// at follows keys from a value, through references. It returns nil where there is no such object.
func (d restDescription) at(value any, keys ...string) object {
	found, _ := value.(object)
	if ref, isRef := found["$ref"].(string); isRef {
		return d.at(d.at(d.root, strings.Split(ref, "/")[1:]...), keys...)
	}
	if len(keys) == 0 {
		return found
	}
	return d.at(found[keys[0]], keys[1:]...)
}

// strict turns a schema of OpenAPI into JSON Schema that allows no field which it does not name.
func (d restDescription) strict(schema object) object {
	converted := object{}
	for _, key := range []string{"type", "enum", "required"} {
		if value, given := schema[key]; given {
			converted[key] = value
		}
	}
	if properties := d.at(schema, "properties"); len(properties) > 0 {
		each := object{}
		for name, property := range properties {
			each[name] = d.strict(d.at(property))
		}
		converted["properties"] = each
		converted["additionalProperties"] = false
	}
	if items := d.at(schema, "items"); items != nil {
		converted["items"] = d.strict(items)
	}
	if schema["nullable"] == true {
		return object{"anyOf": []any{converted, object{"type": "null"}}}
	}
	return converted
}

// complete adds to a value the fields that its schema requires.
func (d restDescription) complete(schema object, value any) any {
	switch given := value.(type) {
	case []object:
		items := []any{}
		for _, item := range given {
			items = append(items, d.complete(d.at(schema, "items"), item))
		}
		return items
	case object:
		filled := maps.Clone(given)
		required, _ := schema["required"].([]any)
		for _, name := range required {
			filled[name.(string)] = given[name.(string)]
		}
		for name, field := range filled {
			filled[name] = d.complete(d.at(schema, "properties", name), field)
		}
		return filled
	case nil:
		choices, _ := schema["enum"].([]any)
		switch {
		case schema["nullable"] == true:
			return nil
		case len(choices) > 0:
			return choices[0]
		case schema["type"] == "object":
			return d.complete(schema, object{})
		}
		return map[any]any{"string": "", "integer": 0, "number": 0, "boolean": false, "array": []any{}}[schema["type"]]
	}
	return value
}

func (d restDescription) validate(schema object, text []byte) error {
	encoded, _ := json.Marshal(d.strict(schema))
	var parsed jsonschema.Schema
	var value any
	if err := json.Unmarshal(encoded, &parsed); err != nil || schema == nil {
		return fmt.Errorf("it has no schema that can be read: %w", err)
	}
	if err := json.Unmarshal(text, &value); err != nil {
		return err
	}
	resolved, err := parsed.Resolve(nil)
	if err != nil {
		return err
	}
	return resolved.Validate(value)
}

// A gitHub stands in for the repository acme/shop, its pull request 7 and its issue 3. The real gh talks to it, and every
// REST request and reply is checked against GitHub's description.
type gitHub struct {
	t           *testing.T
	description restDescription
	// remote is a bare repository.
	remote string

	sync.Mutex
	reviews, pulls []object
	threads        []*reviewThread
	queries        map[string]bool
	// refusesComments stands for a diff that GitHub has made in another way.
	refusesComments bool
	// afterWrite, if not nil, runs once a write has been taken and before its reply is sent.
	afterWrite func(*http.Request)
}

type reviewThread struct {
	path, body, author string
	line               int64
	resolved           bool
}

// withGitHub makes a project a clone of the stand-in, whose branch main has the project's files.
func withGitHub(t *testing.T, p *clitest.Project) *gitHub {
	t.Helper()
	clitest.Tool(t, "gh")
	validator := nodePackage(t, "@octokit/graphql-schema/index.js")
	description, err := loadRESTDescription()
	if err != nil {
		t.Fatal(err)
	}
	g := &gitHub{t: t, description: description, remote: filepath.Join(p.Home, "acme", "shop.git"), queries: map[string]bool{}}
	commitAll(p)
	p.Git("clone", "-q", "--bare", ".", g.remote)
	p.Git("remote", "add", "origin", g.remote)

	mux := http.NewServeMux()
	mux.HandleFunc("POST /api/graphql", g.graphQL)
	g.route(mux, "GET", "", func(*http.Request, gjson.Result) any {
		return object{"full_name": "acme/shop", "default_branch": "main", "permissions": object{"push": true}}
	})
	g.route(mux, "GET", "/issues/{issue_number}", func(*http.Request, gjson.Result) any {
		return object{"title": "Add a greeting", "body": "It goes in a file.\r\ncc @someone"}
	})
	g.route(mux, "GET", "/pulls/{pull_number}", func(*http.Request, gjson.Result) any {
		base := object{"sha": g.git("rev-parse", "main"), "ref": "main", "repo": object{"full_name": "acme/shop"}}
		return object{"title": "Take a rate", "body": "The author's words.", "base": base, "head": object{"sha": g.git("rev-parse", "refs/pull/7/head")}}
	})
	g.route(mux, "GET", "/pulls/{pull_number}/reviews", func(*http.Request, gjson.Result) any { return g.reviews })
	g.route(mux, "POST", "/pulls/{pull_number}/reviews", g.addReview)
	g.route(mux, "GET", "/pulls", func(r *http.Request, _ gjson.Result) any {
		return slices.DeleteFunc(slices.Clone(g.pulls), func(pull object) bool { return pull["head"].(object)["label"] != r.FormValue("head") })
	})
	g.route(mux, "POST", "/pulls", func(_ *http.Request, body gjson.Result) any {
		_, branch, _ := strings.Cut(body.Get("head").Str, ":")
		pull := object{
			"number": 8, "state": "open", "html_url": "https://example.com/pull/8", "title": body.Get("title").Str, "body": body.Get("body").Str,
			"draft": body.Get("draft").Bool(), "base": object{"ref": body.Get("base").Str},
			"head": object{"label": body.Get("head").Str, "sha": g.git("rev-parse", branch)},
		}
		g.pulls = append(g.pulls, pull)
		return pull
	})
	server := httptest.NewTLSServer(mux)
	t.Cleanup(server.Close)
	certificate := filepath.Join(p.Home, "certificate.pem")
	if err := os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	host := server.Listener.Addr().String()
	p.Env = append(p.Env, "GH_HOST="+host, "GH_REPO="+host+"/acme/shop", "GH_ENTERPRISE_TOKEN=a-dummy-token", "SSL_CERT_FILE="+certificate,
		"GH_NO_UPDATE_NOTIFIER=1", "GH_TELEMETRY=false", "DO_NOT_TRACK=1")
	t.Cleanup(func() { g.validateQueries(validator) })
	return g
}

func (g *gitHub) git(args ...string) string {
	command := exec.Command("git", args...)
	command.Dir = g.remote
	command.Env = []string{"GIT_CONFIG_NOSYSTEM=1"}
	output, err := command.Output()
	if err != nil {
		g.t.Errorf("git %v: %v", args, err)
	}
	return strings.TrimSpace(string(output))
}

// push adds a commit to the pull request from another clone, so that the project lacks it.
func (g *gitHub) push(files map[string]string) {
	author := clitest.New(g.t)
	author.Git("clone", "-q", g.remote, ".")
	if g.git("for-each-ref", "refs/pull") != "" {
		author.Git("pull", "-q", "origin", "refs/pull/7/head")
	}
	commitFiles(author, files)
	author.Git("push", "-q", "origin", "HEAD:refs/pull/7/head")
}

// route serves one operation. A handler that returns an error refuses the request with 422.
func (g *gitHub) route(mux *http.ServeMux, method, path string, handle func(*http.Request, gjson.Result) any) {
	d := g.description
	path = "/repos/{owner}/{repo}" + path
	operation := d.at(d.root, "paths", path, strings.ToLower(method))
	mux.HandleFunc(method+" /api/v3"+path, func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.Header.Get("Authorization"), "a-dummy-token") {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		body, _ := io.ReadAll(r.Body)
		if method == http.MethodPost {
			if err := d.validate(d.at(operation, "requestBody", "content", "application/json", "schema"), body); err != nil {
				g.t.Errorf("the request %s %s: %v", method, path, err)
			}
		}
		for name := range r.URL.Query() {
			if !slices.ContainsFunc(operation["parameters"].([]any), func(known any) bool { return d.at(known)["name"] == name }) {
				g.t.Errorf("%s %s has no parameter %s", method, path, name)
			}
		}
		g.Lock()
		value, afterWrite := handle(r, gjson.ParseBytes(body)), g.afterWrite
		g.Unlock()
		w.Header().Set("Content-Type", "application/json")
		if err, refused := value.(error); refused {
			w.WriteHeader(http.StatusUnprocessableEntity)
			_ = json.NewEncoder(w).Encode(object{"message": err.Error()})
			return
		}
		if method == http.MethodPost && afterWrite != nil {
			afterWrite(r)
		}
		// Each page has one item, so that a client which reads only the first is found out.
		if list, isList := value.([]object); isList && len(list) > 0 {
			page, _ := strconv.Atoi(r.FormValue("page"))
			page = max(page, 1)
			value = list[page-1 : page]
			if page < len(list) {
				w.Header().Set("Link", fmt.Sprintf(`<https://%s%s?page=%d>; rel="next"`, r.Host, r.URL.Path, page+1))
			}
		}
		status := http.StatusOK
		if d.at(operation, "responses", "201") != nil {
			status = http.StatusCreated
		}
		schema := d.at(operation, "responses", strconv.Itoa(status), "content", "application/json", "schema")
		reply, _ := json.Marshal(d.complete(schema, value))
		if err := d.validate(schema, reply); err != nil {
			g.t.Errorf("the reply to %s %s: %v", method, path, err)
		}
		w.WriteHeader(status)
		_, _ = w.Write(reply)
	})
}

var hunkHeader = regexp.MustCompile(`(?m)^@@ \S+ \+(\d+),(\d+)`)

func (g *gitHub) addReview(_ *http.Request, body gjson.Result) any {
	var added []*reviewThread
	for _, comment := range body.Get("comments").Array() {
		thread := &reviewThread{path: comment.Get("path").Str, line: comment.Get("line").Int(), body: comment.Get("body").Str, author: "me"}
		hunks := hunkHeader.FindAllStringSubmatch(g.git("diff", "main..."+body.Get("commit_id").Str, "--", thread.path), -1)
		if g.refusesComments || !slices.ContainsFunc(hunks, func(hunk []string) bool {
			first, count := gjson.Parse(hunk[1]).Int(), gjson.Parse(hunk[2]).Int()
			return first <= thread.line && thread.line < first+count
		}) {
			return fmt.Errorf("the line %d of %s is not in the diff", thread.line, thread.path)
		}
		added = append(added, thread)
	}
	review := object{"body": body.Get("body").Str, "user": object{"login": "me"}, "author_association": "NONE", "html_url": "https://example.com/review"}
	g.threads = append(g.threads, added...)
	g.reviews = append(g.reviews, review)
	return review
}

func (g *gitHub) graphQL(w http.ResponseWriter, r *http.Request) {
	text, _ := io.ReadAll(r.Body)
	body := gjson.ParseBytes(text)
	g.Lock()
	defer g.Unlock()
	g.queries[body.Get("query").Str] = true
	w.Header().Set("Content-Type", "application/json")
	if id := body.Get("variables.threadId"); id.Exists() {
		g.threads[id.Int()].resolved = true
		_, _ = fmt.Fprintf(w, `{"data":{"resolveReviewThread":{"thread":{"id":%s}}}}`, id.Raw)
		return
	}
	at, nodes := int(body.Get("variables.endCursor").Int()), []object{}
	if at < len(g.threads) {
		thread := g.threads[at]
		comment := object{"body": thread.body, "authorAssociation": "NONE", "author": object{"__typename": "User", "login": thread.author}}
		nodes = append(nodes, object{"id": strconv.Itoa(at), "isResolved": thread.resolved, "comments": object{"nodes": []object{comment}}})
	}
	threads := object{"nodes": nodes, "pageInfo": object{"hasNextPage": at+1 < len(g.threads), "endCursor": strconv.Itoa(at + 1)}}
	_ = json.NewEncoder(w).Encode(object{"data": object{"viewer": object{"login": "me"}, "repository": object{"pullRequest": object{"reviewThreads": threads}}}})
}

// validateQueries checks those that came against GitHub's GraphQL schema.
func (g *gitHub) validateQueries(validator string) {
	if len(g.queries) == 0 {
		return
	}
	const script = `const [module, ...queries] = process.argv.slice(1)
const { validate } = await import(module)
for (const error of queries.flatMap(query => validate(query))) console.log(error.message)`
	output, err := exec.Command("node", append([]string{"--input-type=module", "-e", script, validator}, slices.Collect(maps.Keys(g.queries))...)...).CombinedOutput()
	if err != nil || len(output) > 0 {
		g.t.Errorf("the GraphQL queries: %v\n%s", err, output)
	}
}

// killAtWrite runs baton, and kills it once GitHub has taken a write but has not answered.
func (g *gitHub) killAtWrite(p *clitest.Project, args ...string) {
	taken := make(chan struct{})
	g.Lock()
	g.afterWrite = func(r *http.Request) {
		close(taken)
		<-r.Context().Done()
	}
	g.Unlock()
	running := p.Start(args...)
	clitest.Eventually(g.t, "a write, or the end of the run", func() bool {
		select {
		case <-taken:
			return true
		default:
			return running.Ended()
		}
	})
	if running.Ended() {
		running.Wait().Exits(-1)
	}
	running.Signal(os.Kill).Wait()
	g.Lock()
	defer g.Unlock()
	g.afterWrite = nil
}

// threadStates gives each thread as PATH:LINE and its state.
func (g *gitHub) threadStates() string {
	g.Lock()
	defer g.Unlock()
	var states []string
	for _, thread := range g.threads {
		states = append(states, fmt.Sprintf("%s:%d %s", thread.path, thread.line, map[bool]string{false: "open", true: "resolved"}[thread.resolved]))
	}
	return strings.Join(states, ", ")
}
