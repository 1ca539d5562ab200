package render

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bundle/bundle/internal/base/text"
)

// Progress is a line on a terminal that shows how far a long job has come.
type Progress struct {
	done atomic.Int64
	stop chan struct{}
	gone sync.WaitGroup
}

// StartProgress shows nothing unless out is a terminal and the job lasts. With a
// total of zero it shows the time spent.
func StartProgress(out io.Writer, verb string, total int64) *Progress {
	p := &Progress{stop: make(chan struct{})}
	if IsTerminal(out) {
		p.gone.Go(func() { p.show(out, verb, total) })
	}
	return p
}

func (p *Progress) show(out io.Writer, verb string, total int64) {
	const clearLine = "\r\x1b[K"
	start, ticker, line := time.Now(), time.NewTicker(400*time.Millisecond), ""
	defer ticker.Stop()
	for {
		select {
		case <-p.stop:
			if line != "" {
				_, _ = io.WriteString(out, clearLine)
			}
			return
		case <-ticker.C:
			line = fmt.Sprintf("%s, %s", verb, time.Since(start).Round(time.Second))
			if done := min(p.done.Load(), total); total > 0 {
				line = fmt.Sprintf("%s: %d%% of %s", line, done*100/total, text.Size(total))
			}
			_, _ = io.WriteString(out, clearLine+line) // progress is not worth failing for
		}
	}
}

// Add counts bytes as done.
func (p *Progress) Add(bytes int64) { p.done.Add(bytes) }

// Stop removes the line.
func (p *Progress) Stop() {
	close(p.stop)
	p.gone.Wait()
}
