package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/bindings/cache"
	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/lazy"
)

// cacheTool is what the cache's commands share.
type cacheTool struct {
	*app
	settings config.Settings
	asJSON   bool
}

func (a *app) cacheCommand() *cobra.Command {
	tool := &cacheTool{app: a}
	command := group("cache", "Look after the cache that runs share", tool.statsCommand(), tool.pruneCommand())
	command.Example = "  baton cache stats\n  baton cache prune --older-than 30d --max-size 1GB"
	command.PersistentFlags().Func("cache", "the cache's `PLACE` (default: BATON_CACHE, or cache in baton.toml)", func(text string) (err error) {
		tool.settings.Cache, err = config.ParseCachePlace(text)
		return err
	})
	command.PersistentFlags().BoolVar(&tool.asJSON, "json", false, "print JSON")
	return command
}

// group returns a command that only holds others. Left to itself, cobra exits 0 when one of those is mistyped.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error { return command.Help() }}
	command.AddCommand(commands...)
	return command
}

func (t *cacheTool) list(ctx context.Context) (cache.Store, []cache.Entry, error) {
	place, err := t.place()
	if err != nil {
		return nil, nil, err
	}
	project, err := place.Load()
	if err != nil {
		return nil, nil, err
	}
	store, err := project.Cache(t.settings)
	if err != nil {
		return nil, nil, err
	} else if store == nil {
		return nil, nil, errors.New("no cache is set; name one with --cache, BATON_CACHE, or cache in baton.toml")
	}
	entries, err := store.List(ctx)
	slices.SortFunc(entries, func(a, b cache.Entry) int { return b.Used.Compare(a.Used) })
	return store, entries, err
}

type cacheTotal struct {
	Entries int   `json:"entries"`
	Bytes   int64 `json:"bytes"`
}

func totalOf(entries []cache.Entry) (total cacheTotal) {
	for _, entry := range entries {
		total.Entries, total.Bytes = total.Entries+1, total.Bytes+entry.Size
	}
	return total
}

func (t cacheTotal) String() string {
	size, unit := float64(t.Bytes), 0
	for ; size >= 999.5 && unit < len(sizeUnits)-1; unit++ {
		size /= 1000
	}
	noun := "entries"
	if t.Entries == 1 {
		noun = "entry"
	}
	return fmt.Sprintf("%s %s (%.3g %sB)", plain.Number(t.Entries), noun, size, sizeUnits[unit])
}

func (t *cacheTool) statsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "stats", Short: "Show the cache's size and age", Example: "  baton cache stats --cache s3://builds/baton --json", Args: takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			store, entries, err := t.list(command.Context())
			if err != nil {
				return err
			}
			stats := struct {
				Cache string `json:"cache"`
				cacheTotal
				Oldest time.Time `json:"oldest,omitzero"`
				Newest time.Time `json:"newest,omitzero"`
			}{Cache: store.String(), cacheTotal: totalOf(entries)}
			rows := [][]string{{"cache", plain.Line(stats.Cache, 400)}, {"holds", stats.String()}}
			if len(entries) > 0 {
				const layout = "2006-01-02 15:04"
				stats.Oldest, stats.Newest = entries[len(entries)-1].Used, entries[0].Used
				rows = append(rows, []string{"oldest", stats.Oldest.Local().Format(layout)}, []string{"newest", stats.Newest.Local().Format(layout)})
			}
			if t.asJSON {
				return printJSON(stats)
			}
			plain.Table(os.Stdout, "", rows)
			return nil
		},
	}
}

func (t *cacheTool) pruneCommand() *cobra.Command {
	var olderThan *time.Duration
	var maxSize *int64
	var dryRun bool
	command := &cobra.Command{
		Use: "prune", Short: "Delete the entries that have gone unused the longest",
		Example: "  baton cache prune --older-than 30d --max-size 1GB\n  baton cache prune --max-size 0", Args: takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			if olderThan == nil && maxSize == nil {
				return errors.New("say what to delete, with --older-than 30d or --max-size 1GB; --max-size 0 empties the cache")
			}
			store, entries, err := t.list(command.Context())
			if err != nil {
				return err
			}
			kept, size := 0, int64(0)
			for _, entry := range entries {
				if size += max(entry.Size, 1); maxSize != nil && size > *maxSize || olderThan != nil && time.Since(entry.Used) >= *olderThan {
					break
				}
				kept++
			}
			verb := "Would delete"
			if !dryRun {
				if verb, err = "Deleted", deleteEntries(command.Context(), store, entries[kept:]); err != nil {
					return effect.Stopf(effect.KindStorage, "the cache was not wholly pruned: %v", err)
				}
			}
			deleted, left := totalOf(entries[kept:]), totalOf(entries[:kept])
			if t.asJSON {
				return printJSON(map[string]cacheTotal{"deleted": deleted, "left": left})
			}
			fmt.Printf("%s %s, leaving %s.\n", verb, deleted, left)
			return nil
		},
	}
	command.Flags().Func("older-than", "delete the entries unused for `TIME`, such as 12h or 30d", func(text string) error {
		age, err := config.ParseAge(text)
		olderThan = &age
		return err
	})
	command.Flags().Func("max-size", "delete entries until the rest fit in `SIZE`, such as 500MB", func(text string) error {
		size, err := parseSize(text)
		maxSize = &size
		return err
	})
	command.Flags().BoolVar(&dryRun, "dry-run", false, "only count what would be deleted")
	return command
}

func deleteEntries(ctx context.Context, store cache.Store, entries []cache.Entry) error {
	const atOnce = 32
	deleting, ctx := errgroup.WithContext(ctx)
	deleting.SetLimit(atOnce)
	for _, entry := range entries {
		deleting.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return store.Delete(ctx, entry)
		})
	}
	return deleting.Wait()
}

var (
	sizeUnits = []string{"", "K", "M", "G", "T"}
	sizeForm  = lazy.Regexp(`^(\d{1,15}(?:\.\d+)?) *([KMGT]?)(I?)(B?)$`)
)

func parseSize(text string) (int64, error) {
	parts := sizeForm().FindStringSubmatch(strings.ToUpper(strings.TrimSpace(text)))
	// A bare 500 was probably not meant as bytes, and would empty the cache.
	if parts == nil || parts[2]+parts[4] == "" && parts[1] != "0" {
		return 0, errors.New("write a size with its unit, such as 500MB or 1GB")
	}
	size, _ := strconv.ParseFloat(parts[1], 64) // The pattern admits only numbers.
	for range slices.Index(sizeUnits, parts[2]) {
		if parts[3] == "" {
			size *= 1000
		} else {
			size *= 1024
		}
	}
	return int64(min(size, 1<<62)), nil
}
