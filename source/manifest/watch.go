package manifest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
)

type timing struct {
	// settle is how long files must stay as they are before they are read.
	settle time.Duration
	// patience is how long one restless file may hold up the others, and how
	// long an emptied file counts as being written: a shell's > empties it well
	// before the command has any output.
	patience time.Duration
	// poll catches what is not notified, as on a network file system.
	poll time.Duration
	// retry is the pause before what could not be read is tried again.
	retry time.Duration
}

var standardTiming = timing{settle: 200 * time.Millisecond, patience: 5 * time.Second, poll: 30 * time.Second, retry: time.Second}

// A follower keeps a state current. A notification only makes it list the files
// again, so renames, swapped links and lost notifications need no cases of
// their own.
type follower struct {
	*state
	notifier *fsnotify.Watcher
	warned   bool

	// stamps are those of the last listing, by name, and changed says when each
	// was first seen. A file is settled once two listings agree on it.
	stamps  map[string]stamp
	changed map[string]time.Time
	// written has the paths that were notified since the last listing, and
	// stale the files that were so since they were read. A stamp can miss a write.
	written, stale map[string]bool
	// waiting is when the files became restless, and zero while they are not.
	waiting time.Time
	// trouble sums up the last listing that was sent, beyond its files.
	trouble string
	failing bool
}

func (st *state) follow(ctx context.Context, found *listing) error {
	notifier, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("watch manifests: %w", err)
	}
	defer func() { _ = notifier.Close() }()
	f := &follower{state: st, notifier: notifier, changed: map[string]time.Time{},
		written: map[string]bool{}, stale: map[string]bool{}, trouble: troubleOf(found)}
	f.compare(found)
	f.subscribe(found)

	// The first check finds what changed during the load.
	timer, soon := time.NewTimer(st.timing.settle), true
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-timer.C:
			if soon = !f.check(ctx); soon {
				timer.Reset(st.timing.settle)
			} else if f.failing {
				timer.Reset(st.timing.retry)
			} else {
				timer.Reset(st.timing.poll)
			}
			continue
		case event := <-notifier.Events:
			if event.Has(fsnotify.Write | fsnotify.Create) {
				f.written[event.Name] = true
			}
		case err := <-notifier.Errors:
			st.logger.Debug("file notifications were lost", "error", err)
		}
		if !soon {
			soon = true
			timer.Reset(st.timing.settle / 10)
		}
	}
}

// check lists the files and reloads them if they have settled. It reports
// whether nothing is left to wait for.
func (f *follower) check(ctx context.Context) bool {
	found := f.list()
	restless := f.compare(found)
	trouble := troubleOf(found)
	if added := f.subscribe(found); added || len(restless) > 0 || trouble != f.trouble && f.waiting.IsZero() {
		if f.waiting.IsZero() {
			f.waiting = time.Now()
		}
		if time.Since(f.waiting) < f.timing.patience {
			return false
		}
	}
	f.waiting = time.Time{}

	done := len(restless) == 0
	var due []file
	for _, file := range found.files {
		switch old := f.files[file.name]; {
		case restless[file.name], old != nil && old.stamp == file.stamp && !f.stale[file.name] && !old.unread:
		case old != nil && file.stamp.size == 0 && time.Since(f.changed[file.name]) < f.timing.patience:
			done = false
		default:
			due = append(due, file)
		}
	}
	contents := (&scan{reader: f.reader}).run(ctx, due)
	if ctx.Err() != nil || slices.ContainsFunc(due, file.changed) {
		return false
	}
	changed := f.replace(due, contents, func(name string) bool { return !found.names[name] && !restless[name] && !found.hides(name) })
	if f.failing = f.mayMend(found); changed || trouble != f.trouble {
		f.trouble = trouble
		f.update(found)
	}
	return done
}

// replace takes the new contents of files, and drops the files that are gone. It
// reports whether anything is different.
func (f *follower) replace(due []file, contents []content, isGone func(name string) bool) (changed bool) {
	var gone []definition
	for _, name := range slices.Sorted(maps.Keys(f.files)) {
		if old := f.files[name]; isGone(name) {
			gone, changed = append(append(gone, old.kept...), old.definitions...), true
			delete(f.files, name)
		}
	}
	for i, file := range due {
		delete(f.stale, file.name)
		c := contents[i]
		old, known := f.files[file.name]
		if !known {
			old = &loaded{}
		}
		changed = changed || !c.unread || !old.unread || c.errs[0].Error() != old.errs[0].Error()
		if c.succeed(&old.content); !known {
			c.adopt(gone)
		}
		f.files[file.name] = &loaded{c, file.stamp, file.found, c.hidesRouting || len(c.errs) > 0 && file.once == nil && mayHideGuard(file)}
	}
	return changed
}

// mayMend reports whether something has failed that can pass without a notification,
// as when the process is out of file descriptors.
func (f *follower) mayMend(found *listing) bool {
	for _, file := range f.files {
		if file.unread {
			return true
		}
	}
	for _, err := range found.unknown {
		if !errors.Is(err, fs.ErrNotExist) {
			return true
		}
	}
	return false
}

// compare returns the files that came, went or changed since the last listing.
func (f *follower) compare(found *listing) map[string]bool {
	restless, stamps := map[string]bool{}, make(map[string]stamp, len(found.files))
	for _, file := range found.files {
		stamps[file.name] = file.stamp
		if old, ok := f.stamps[file.name]; f.stamps != nil && (!ok || old != file.stamp || f.written[file.stamp.path]) {
			restless[file.name], f.stale[file.name], f.changed[file.name] = true, true, time.Now()
		}
	}
	for name := range f.stamps {
		if !found.names[name] {
			restless[name] = true
			delete(f.stale, name)
			delete(f.changed, name)
		}
	}
	f.stamps = stamps
	clear(f.written)
	return restless
}

// subscribe asks for notifications from the listing's folders and no others. It
// reports whether one is new, in which a file could have appeared unnoticed.
func (f *follower) subscribe(found *listing) bool {
	missing := maps.Clone(found.folders)
	for _, folder := range f.notifier.WatchList() {
		if !found.folders[folder] {
			_ = f.notifier.Remove(folder) // fails only if the folder is gone
		}
		delete(missing, folder)
	}
	for folder := range missing {
		if err := f.notifier.Add(folder); err != nil && !errors.Is(err, fs.ErrNotExist) && !f.warned {
			f.warned = true
			f.logger.Warn("cannot be notified of changes, so some will show late", "folder", folder, "delay", f.timing.poll, "error", err)
		}
	}
	return slices.ContainsFunc(f.notifier.WatchList(), func(folder string) bool { return missing[folder] })
}

func troubleOf(found *listing) string { return fmt.Sprint(found.unknown, found.findings) }
