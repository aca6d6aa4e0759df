package wire

import (
	"net"
	"strconv"
)

// SpringPayloadClass is the payload that Spring Cloud ZooKeeper reads.
const SpringPayloadClass = "org.springframework.cloud.zookeeper.discovery.ZookeeperInstance"

// ServiceInstance is the JSON of Curator's service discovery.
type ServiceInstance struct {
	Name    string `json:"name"`
	ID      string `json:"id"`
	Address string `json:"address"`
	Port    *int   `json:"port"`
	SSLPort *int   `json:"sslPort"`
	// Payload is null or an object with "@class". A Curator reader that lacks the class fails.
	Payload      any      `json:"payload"`
	RegisteredAt int64    `json:"registrationTimeUTC"`
	ServiceType  string   `json:"serviceType"`
	URISpec      *URISpec `json:"uriSpec"`
	Enabled      *bool    `json:"enabled,omitempty"`
}

// URISpec is Curator's pattern for an instance's URI.
type URISpec struct {
	Parts []URIPart `json:"parts"`
}

// URIPart is literal text, or the name of a field.
type URIPart struct {
	Value    string `json:"value"`
	Variable bool   `json:"variable"`
}

// SpringMetadata returns the text values in the metadata of a decoded Spring payload.
func (i ServiceInstance) SpringMetadata() map[string]string {
	payload, _ := i.Payload.(map[string]any)
	values, _ := payload["metadata"].(map[string]any)
	if values == nil {
		return nil
	}
	metadata := map[string]string{}
	for key, value := range values {
		if text, isText := value.(string); isText {
			metadata[key] = text
		}
	}
	return metadata
}

// Available reports whether Curator's and Spring's balancers would use the instance.
func (i ServiceInstance) Available() bool {
	status := i.SpringMetadata()["instance_status"]
	return (i.Enabled == nil || *i.Enabled) && (status == "" || status == "UP")
}

// Endpoint returns "host:port", with the TLS port if there is one.
func (i ServiceInstance) Endpoint() (address string, tls bool) {
	for _, port := range []*int{i.SSLPort, i.Port} {
		if port != nil && *port > 0 {
			return net.JoinHostPort(i.Address, strconv.Itoa(*port)), port == i.SSLPort
		}
	}
	return i.Address, false
}
