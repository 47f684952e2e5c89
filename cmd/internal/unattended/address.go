package unattended

import (
	"os"
	"path/filepath"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/queue"
	"github.com/baton/baton/runtime"
)

// addressFile holds the --url of the project's server, so that runs from the command line can link to its page too.
func addressFile(place config.Place) string {
	return filepath.Join(place.Root, runtime.StateFolder, queue.Folder, "url")
}

// WithServerURL gives settings that have no URL that of the project's server, if it has one.
func WithServerURL(place config.Place, settings config.Settings) config.Settings {
	if settings.URL == "" {
		address, _ := os.ReadFile(addressFile(place)) // Most projects have none.
		settings.URL = string(address)
	}
	return settings
}

func (s *Service) publishURL() error {
	if s.Runner.Settings.URL == "" {
		return nil
	}
	return os.WriteFile(addressFile(s.Runner.Place), []byte(s.Runner.Settings.URL), 0o600)
}

func (s *Service) withdrawURL() {
	if s.Runner.Settings.URL != "" {
		_ = os.Remove(addressFile(s.Runner.Place)) // The next server most likely has the same.
	}
}
