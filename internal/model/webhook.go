package model

import (
	"net/url"
	"path"
	"slices"
	"strings"
	"time"
)

// Topic is a kind of news that a webhook can ask for.
type Topic string

// The topics.
const (
	ReleaseTopic  Topic = "release"
	FailureTopic  Topic = "failure"
	ApprovalTopic Topic = "approval"
)

// Topics lists every topic.
var Topics = []Topic{ReleaseTopic, FailureTopic, ApprovalTopic}

// TopicOf gives the topic of each audited action that is news.
var TopicOf = map[string]Topic{
	"release.create": ReleaseTopic, "release.rollback": ReleaseTopic, "rollout.complete": ReleaseTopic,
	"release.fail": FailureTopic, "rollout.rollback": FailureTopic, "rollout.abort": FailureTopic,
	"approval.request": ApprovalTopic, "approval.bypass": ApprovalTopic,
}

// WebhookSpec is what an administrator chooses for a webhook.
type WebhookSpec struct {
	URL string `json:"url"`
	// Pattern selects the apps, such as "prod/*". Empty means all.
	Pattern string `json:"pattern,omitempty"`
	// Topics is empty for all.
	Topics []Topic `json:"topics,omitempty"`
}

// Validate checks the spec. Its messages do not quote the URL, which may hold a token.
func (s WebhookSpec) Validate() error {
	const maxURL = 2000
	if address, err := url.Parse(s.URL); err != nil || len(s.URL) > maxURL || address.Hostname() == "" ||
		address.Scheme != "http" && address.Scheme != "https" {
		return Errorf(Invalid, "a webhook needs an http or https URL of at most %d bytes", maxURL)
	}
	if _, err := path.Match(s.Pattern, ""); err != nil || s.Pattern != "" && strings.Count(s.Pattern, "/") != 1 {
		return Errorf(Invalid, "pattern %.80q must look like prod/* or */shop", s.Pattern)
	}
	for _, topic := range s.Topics {
		if !slices.Contains(Topics, topic) {
			return Errorf(Invalid, "topic %.40q must be release, failure or approval", topic)
		}
	}
	return nil
}

// Wants reports whether the webhook asks for an event.
func (s WebhookSpec) Wants(event Event) bool {
	topic, news := TopicOf[event.Action]
	return news && !event.Refused && (len(s.Topics) == 0 || slices.Contains(s.Topics, topic)) &&
		(s.Pattern == "" || Grant{Pattern: s.Pattern}.Covers(event.App))
}

// Webhook is an address that gets news by signed POST requests.
type Webhook struct {
	Name string `json:"name"`
	WebhookSpec
	DeliveredAt time.Time `json:"delivered_at,omitzero"`
	// Error is why the latest delivery is failing or was given up. It clears with the next success.
	Error string `json:"error,omitempty"`
}
