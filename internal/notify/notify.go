// Package notify wakes readers when something they show has changed.
package notify

import "sync"

// Hub passes on "read again". Its zero value is ready.
type Hub struct {
	mu          sync.Mutex
	subscribers map[chan struct{}]string
}

// All reaches every subscriber as a topic, and as a subscription hears every topic.
const All = ""

// Subscribe returns a one-slot channel that is filled after each Publish of topic, and a
// function that ends the subscription. Signals coalesce, so a slow reader never blocks.
func (h *Hub) Subscribe(topic string) (<-chan struct{}, func()) {
	signal := make(chan struct{}, 1)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.subscribers == nil {
		h.subscribers = map[chan struct{}]string{}
	}
	h.subscribers[signal] = topic
	return signal, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.subscribers, signal)
	}
}

// Publish wakes the subscribers of topic.
func (h *Hub) Publish(topic string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for signal, wanted := range h.subscribers {
		if topic == All || wanted == All || wanted == topic {
			select {
			case signal <- struct{}{}:
			default:
			}
		}
	}
}
