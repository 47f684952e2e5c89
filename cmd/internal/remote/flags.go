package remote

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/baton/baton/runtime/effect"
)

// The names of the flags, which are also their keys in a run's settings.
const (
	flagAddress         = "temporal"
	flagNamespace       = "namespace"
	flagTaskQueue       = "task-queue"
	flagProfile         = "profile"
	flagTLS             = "tls"
	flagCert            = "tls-cert-path"
	flagKey             = "tls-key-path"
	flagCA              = "tls-ca-path"
	flagServerName      = "tls-server-name"
	flagWorkerWait      = "worker-wait"
	flagSendUncommitted = "send-uncommitted"
)

// off is the address that takes a resumed run away from its workers.
const off = "off"

// flagValues holds the flags that were given, by name. None is a secret.
type flagValues map[string]string

func (v flagValues) add(flags *pflag.FlagSet, name, usage string, normalize func(string) (string, error)) {
	flags.Func(name, usage, func(text string) (err error) {
		v[name], err = normalize(text)
		return err
	})
}

func (v flagValues) addSwitch(flags *pflag.FlagSet, name, usage string) {
	flags.BoolFunc(name, usage, func(text string) error {
		on, err := strconv.ParseBool(text)
		v[name] = strconv.FormatBool(on)
		return err
	})
}

func (v flagValues) addConnectionFlags(flags *pflag.FlagSet, addressUsage string) {
	v.add(flags, flagAddress, addressUsage, address)
	v.add(flags, flagNamespace, "the Temporal `NAMESPACE` (default \"default\")", nonEmpty)
	v.add(flags, flagTaskQueue, "the Temporal task `QUEUE` (default \"baton\")", nonEmpty)
	v.add(flags, flagProfile, "take Temporal's settings from this `PROFILE` of temporal.toml", nonEmpty)
	v.addSwitch(flags, flagTLS, "reach Temporal over TLS, as an API key or any --tls- flag implies")
	// Paths are made absolute, since a resume may start in another folder.
	v.add(flags, flagCert, "the `FILE` of the client's certificate", filepath.Abs)
	v.add(flags, flagKey, "the `FILE` of that certificate's private key", filepath.Abs)
	v.add(flags, flagCA, "the `FILE` of the certificate that signed the server's", filepath.Abs)
	v.add(flags, flagServerName, "the `NAME` to expect in the server's certificate", nonEmpty)
	// In the environment it reaches the runs that a server starts, and is never stored with them.
	flags.Func("api-key", "Temporal's API `KEY`; "+apiKeyVariable+" keeps it out of the process list", func(key string) error {
		return os.Setenv(apiKeyVariable, key)
	})
}

func (v flagValues) addRunFlags(flags *pflag.FlagSet) {
	v.addConnectionFlags(flags, "run agents on the workers of the Temporal server at `HOST:PORT`; off runs them here")
	v.add(flags, flagWorkerWait, "stop after `TIME` without any worker; 0 waits for ever (default 1m)", duration)
	v.addSwitch(flags, flagSendUncommitted, "send uncommitted changes to workers, instead of refusing them")
}

func address(text string) (string, error) {
	host, port, _ := net.SplitHostPort(text)
	if _, err := strconv.ParseUint(port, 10, 16); (err != nil || host == "") && text != off {
		return "", errors.New("write HOST:PORT, such as localhost:7233")
	}
	return text, nil
}

func nonEmpty(text string) (string, error) {
	if text == "" {
		return "", errors.New("it cannot be empty")
	}
	return text, nil
}

func duration(text string) (string, error) {
	var parsed effect.Duration
	err := parsed.UnmarshalText([]byte(text))
	return parsed.String(), err
}
