package replay

import "strings"

// StoredSources returns, by path, the latest text of each script file that has been loaded from under a prefix.
func (l *Ledger) StoredSources(journal Reader, prefix string) (map[string]string, error) {
	texts := map[string]string{}
	for path, hash := range l.SourceHashes {
		if !strings.HasPrefix(path, prefix) {
			continue
		}
		event, err := journal.At(l.Sources[hash])
		if err != nil {
			return nil, err
		}
		texts[path] = event.Text
	}
	return texts, nil
}
