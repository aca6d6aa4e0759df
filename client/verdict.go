package client

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/cfgnode/configcenter/internal/wire"
)

// maxText bounds each text in a report. A report that is still too large gets shorter ones.
const maxText = 4096

// verdict is where a subscription stands. Its maps and slices are replaced, never changed.
type verdict struct {
	names   []string
	inUse   fileSet           // nil until there is a value
	outputs map[string]string // of the files that the last accepted update changed
	deleted []string
	refusal *refusal
	stale   bool
	trouble error // why the offer cannot be used, short of a refusal
}

type refusal struct {
	files  fileSet
	err    error
	output string
}

// isFinal reports whether there is a refusal that stands until the bytes change.
func (r *refusal) isFinal() bool { return r != nil && !errors.Is(r.err, ErrTryAgain) }

// addTo enters the subscription's files in a report. Where several subscriptions
// watch one file, a refusal wins, and otherwise the oldest that has a value.
func (s *subscription) addTo(report *wire.Report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := s.verdict
	report.AllFiles = report.AllFiles || len(s.names) == 0
	for _, name := range slices.AppendSeq(slices.Clone(v.names), maps.Keys(v.inUse)) {
		file := wire.FileReport{
			SHA256:   v.inUse.hash(name),
			Deleted:  slices.Contains(v.deleted, name),
			Output:   v.outputs[name],
			Drift:    slices.Contains(s.drift, name),
			Together: v.refusal != nil && len(s.names) != 1,
		}
		if v.refusal != nil && v.refusal.files.differsAt(v.inUse, name) {
			file.Error, file.Refused, file.Output = v.refusal.err.Error(), v.refusal.files.hash(name), v.refusal.output
		}
		if other := report.Files[name]; other.Error == "" && (other.SHA256 == "" || file.Error != "") {
			report.Files[name] = file
		}
	}
}

// encodeReport returns this process's report, with its texts shortened until it fits.
func (c *Client) encodeReport() ([]byte, error) {
	c.mu.Lock()
	report := c.self
	report.Status, report.Files = maps.Clone(report.Status), map[string]wire.FileReport{}
	for _, subscription := range c.subscriptions {
		subscription.addTo(&report)
	}
	c.mu.Unlock()

	const shortest = 16
	for limit := maxText; limit >= shortest; limit /= 2 {
		report.Unhealthy = head(report.Unhealthy, limit)
		for key, value := range report.Status {
			report.Status[key] = head(value, limit)
		}
		if limit == shortest {
			report.Status = nil // the verdicts matter more
		}
		for name, file := range report.Files {
			file.Error, file.Output = head(file.Error, limit), tail(file.Output, limit)
			report.Files[name] = file
		}
		if data, err := json.Marshal(report); err != nil || len(data) <= wire.MaxReportSize {
			return data, err
		}
	}
	return nil, errors.New("too many labels or watched files for one report")
}

func head(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "?")
}

func tail(text string, limit int) string {
	return strings.ToValidUTF8(text[max(len(text)-limit, 0):], "?")
}
