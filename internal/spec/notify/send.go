package notify

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/base/httpx"
	"github.com/millrace/millrace/internal/spec/settings"
	"github.com/millrace/millrace/policy"
)

const (
	attemptLimit = 30 * time.Second
	firstPause   = time.Second
	longestPause = 5 * time.Minute
	// keepFor is how long a letter is tried.
	keepFor = 30 * 24 * time.Hour
)

// A sender is the goroutine of a shift that sends letters.
type sender struct {
	*shift
	web *http.Client
	// setbacks are by a receiver's key if it is down, and by that and a notice's id if it has refused that one.
	setbacks map[string]*setback
	warned   map[string]bool
	// quitAt is set once the shift closes. No letter is begun after it.
	quitAt time.Time
}

type setback struct {
	pause time.Duration
	until time.Time
	// final says that it happened while the shift was closing.
	final bool
}

// send sends letters until the shift closes, and then once more.
func (s *shift) send() {
	defer close(s.sent)
	w := &sender{shift: s, setbacks: map[string]*setback{}, warned: map[string]bool{}}
	w.web = &http.Client{
		Transport: httpx.NewTransport(false),
		// A redirect would turn the POST into a GET, whose success means nothing.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	defer w.web.CloseIdleConnections()
	for begun := false; ; {
		select {
		case <-s.toSend:
			begun = true
		case <-w.nextTry():
		case <-s.posted:
			if begun || len(s.toSend) > 0 {
				w.finish()
			}
			return
		}
		w.pass()
	}
}

// nextTry returns nil if nothing waits for another try.
func (w *sender) nextTry() <-chan time.Time {
	var soonest time.Time
	for _, back := range w.setbacks {
		if soonest.IsZero() || back.until.Before(soonest) {
			soonest = back.until
		}
	}
	if soonest.IsZero() {
		return nil
	}
	return time.After(max(time.Until(soonest), firstPause))
}

func (w *sender) finish() {
	w.pass()
	if owed := len(w.box.list(letterFile)); owed > 1 && len(w.setbacks) > 0 { // a receiver's warning names only one
		w.config.Logger.Warn(fmt.Sprintf("%d notifications are still owed in all, and will be tried again", owed))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.unstored) > 0 && w.box == "" {
		w.config.Logger.Warn(fmt.Sprintf("notifications that were not sent, and are lost with this process: %d", len(w.unstored)))
	}
}

func (w *sender) outOfTime() bool {
	if w.closing.Err() == nil {
		return false
	}
	if w.quitAt.IsZero() {
		w.quitAt = time.Now().Add(2 * w.grace) // so that a dead receiver leaves time for the others
	}
	if time.Now().Before(w.quitAt) {
		return false
	}
	w.warnOnce("", "there was no time to send all notifications")
	return true
}

// pass tries each letter that no other process is sending.
func (w *sender) pass() {
	for key, back := range w.setbacks {
		if time.Since(back.until) > longestPause { // another process has sent the letter
			delete(w.setbacks, key)
		}
	}
	w.mu.Lock()
	unstored := w.unstored
	w.unstored = nil
	w.mu.Unlock()
	unstored = slices.DeleteFunc(unstored, func(l *letter) bool { return !w.outOfTime() && w.deliver(l) })
	if excess := len(unstored) - mostUnstored; excess > 0 {
		w.warnOnce("", fmt.Sprintf("the oldest notifications are dropped, as only %d can wait in memory", mostUnstored))
		unstored = unstored[excess:]
	}
	w.mu.Lock()
	w.unstored = append(unstored, w.unstored...)
	w.mu.Unlock()

	for _, name := range w.box.list(letterFile) {
		if w.outOfTime() {
			return
		}
		switch l, err := w.box.open(name); {
		case err != nil:
			w.warnOnce(name, "a notification cannot be read: "+err.Error())
		case l == nil:
		case w.deliver(l):
			discard(l.file)
		default:
			l.file.Close()
		}
	}
}

func keyOf(r settings.Receiver) string { return idOf(r.Written) }

// deliver sends a letter to those who still lack it, and reports whether it is done with.
// The receivers are those of the settings as they are now, so mending an address is enough.
func (w *sender) deliver(l *letter) (done bool) {
	receivers := receiversOf(w.settings, l.Status, l.Workflow)
	isOld := time.Since(l.Time) > keepFor
	if len(receivers) == 0 { // it is for a process with other settings
		return isOld
	}
	hasIt := func(r settings.Receiver) bool { return slices.Contains(l.taken, keyOf(r)) }
	due := slices.DeleteFunc(slices.Clone(receivers), func(r settings.Receiver) bool {
		return hasIt(r) || w.isHeldBack(keyOf(r)) || w.isHeldBack(keyOf(r)+l.ID)
	})
	errs := make([]error, len(due))
	var attempts sync.WaitGroup
	for i, r := range due {
		attempts.Go(func() { errs[i] = w.attempt(r, l.notice) })
	}
	attempts.Wait()
	for i, r := range due {
		w.record(l, r, errs[i])
	}
	switch {
	case !slices.ContainsFunc(receivers, func(r settings.Receiver) bool { return !hasIt(r) }):
		return true
	case isOld && len(due) > 0:
		w.config.Logger.Warn(fmt.Sprintf("the notification about run %s is given up after 30 days", l.Run), "run", l.Run)
		return true
	}
	return false
}

// isHeldBack gives each receiver one more try when the shift closes.
func (w *sender) isHeldBack(key string) bool {
	back := w.setbacks[key]
	return back != nil && (back.final || w.closing.Err() == nil && time.Now().Before(back.until))
}

func (w *sender) attempt(r settings.Receiver, news notice) error {
	send, err := prepare(context.Background(), w.settings, r) // with no limit, since someone may be typing a passphrase
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), attemptLimit, errNoTime)
	defer cancel()
	ctx, release := w.withGrace(ctx)
	defer release()
	return send(ctx, w.web, w.report(news))
}

func (w *sender) record(l *letter, r settings.Receiver, err error) {
	key := keyOf(r)
	if err == nil {
		l.recordTaken(key)
		delete(w.setbacks, key)
		delete(w.setbacks, key+l.ID)
		delete(w.warned, key)
		return
	}
	w.warnOnce(key, fmt.Sprintf("the notification about run %s has not reached %s, and will be tried again: %s",
		l.Run, describe(r), w.masker.Message(err.Error())))
	back := &setback{pause: firstPause, final: w.closing.Err() != nil}
	if policy.IsPermanent(err) { // it may be this one letter that the receiver does not like
		key += l.ID
		back.pause = longestPause
	} else if earlier := w.setbacks[key]; earlier != nil {
		back.pause = min(2*earlier.pause, longestPause)
	}
	back.until = time.Now().Add(back.pause)
	w.setbacks[key] = back
}

// warnOnce keeps an outage from filling the log.
func (w *sender) warnOnce(topic, message string) {
	if !w.warned[topic] {
		w.warned[topic] = true
		w.config.Logger.Warn(message)
	}
}
