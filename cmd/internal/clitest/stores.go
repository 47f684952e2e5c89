//go:build unix

package clitest

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
)

func (s *Server) write(name, text string) string {
	path := filepath.Join(s.home, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		s.t.Fatal(err)
	}
	return path
}

// StartNginx starts nginx with WebDAV. /cache takes GET and PUT from the user ci with the password [Key], and
// /public takes only GET, of the same files.
func StartNginx(t testing.TB) *Server {
	program := Tool(t, "nginx")
	s := newServer(t, freePorts(t, 1)[0])
	s.write("users", "ci:{PLAIN}"+Key+"\n")
	s.ready, s.argv = "/ready", []string{program, "-e", "stderr", "-p", s.home, "-c", s.write("nginx.conf", fmt.Sprintf(`
daemon off; master_process off; pid pid; events {}
http {
  access_log off;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  server {
    listen 127.0.0.1:%s;
    root .;
    location /ready { return 200; }
    location /public/ { alias cache/; }
    location /cache/ {
      dav_methods PUT; create_full_put_path on; client_max_body_size 16m;
      auth_basic baton; auth_basic_user_file users;
    }
  }
}`, s.port))}
	return s.Start()
}

// StartSeaweedFS starts an S3 server that checks signatures and has the bucket "builds". It returns the variables
// with which to reach it.
func StartSeaweedFS(t testing.TB) (s *Server, env []string) {
	program := Tool(t, "weed")
	ports := freePorts(t, 8)
	s = newServer(t, ports[0])
	identities := s.write("s3.json", `{"identities": [{"name": "ci", "actions": ["Admin"], "credentials": [{"accessKey": "dummy", "secretKey": "`+Key+`"}]}]}`)
	s.ready, s.argv = "/healthz", []string{
		program, "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=" + s.home, "-master.telemetry=false", "-master.volumeSizeLimitMB=16",
		"-master.electionTimeout=500ms", "-master.heartbeatInterval=50ms", "-volume.max=30", "-volume.minFreeSpace=0",
		"-s3", "-s3.config=" + identities, "-s3.port.iceberg=0", "-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock",
	}
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		s.argv = append(s.argv, "-"+part+".port="+ports[i], "-"+part+".port.grpc="+ports[i+4])
		t.Cleanup(func() { _ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%s.sock", part, ports[i+4])) })
	}
	s.Start()
	// A bucket is a folder of the filer's, which needs no signature. The master makes room for it ten seconds after it starts.
	Eventually(t, "a bucket", func() bool { return succeeds(http.MethodPost, "http://127.0.0.1:"+ports[3]+"/buckets/builds/") })
	Eventually(t, "room in it", func() bool {
		return succeeds(http.MethodGet, "http://127.0.0.1:"+ports[1]+"/vol/grow?collection=builds&count=3")
	})
	return s, []string{"AWS_ENDPOINT_URL_S3=" + s.URL, "AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=" + Key, "AWS_EC2_METADATA_DISABLED=true"}
}
