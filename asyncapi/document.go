package asyncapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kgen/kgen/internal/jsondoc"
)

// Document is an AsyncAPI document. It marshals as JSON.
type Document struct {
	AsyncAPI   string                   `json:"asyncapi"`
	Info       infoObject               `json:"info"`
	Extension  serviceExtension         `json:"x-kgen"`
	Servers    ordered[serverObject]    `json:"servers"`
	Channels   ordered[channelObject]   `json:"channels"`
	Operations ordered[operationObject] `json:"operations"`
	Components struct {
		Schemas ordered[multiFormatSchema] `json:"schemas"`
	} `json:"components,omitzero"`
}

type infoObject struct {
	Title       string `json:"title"`
	Version     string `json:"version"`
	Description string `json:"description"`
}

type serviceExtension struct {
	Version  int    `json:"version"`
	Role     string `json:"role"`
	Ordering string `json:"ordering,omitempty"`
	IDFrom   string `json:"id-from,omitempty"`
}

type serverObject struct {
	Host        string       `json:"host"`
	Protocol    string       `json:"protocol"`
	Description string       `json:"description"`
	Bindings    kafkaBinding `json:"bindings,omitzero"`
}

type channelObject struct {
	Address     string                 `json:"address"`
	Description string                 `json:"description,omitempty"`
	Extension   channelExtension       `json:"x-kgen,omitzero"`
	Bindings    kafkaBinding           `json:"bindings,omitzero"`
	Messages    ordered[messageObject] `json:"messages"`
}

type channelExtension struct {
	Codec     string   `json:"codec"`
	Schema    string   `json:"schema,omitempty"`
	Envelope  string   `json:"envelope,omitempty"`
	TypeFrom  string   `json:"type-from,omitempty"`
	Ignore    []string `json:"ignore,omitempty"`
	IDFrom    string   `json:"id-from,omitempty"`
	Ordering  string   `json:"ordering,omitempty"`
	OnFailure string   `json:"on-failure,omitempty"`
	IDScope   string   `json:"id-scope,omitempty"`
}

type operationObject struct {
	Action   string         `json:"action"`
	Channel  schemaObject   `json:"channel"`
	Messages []schemaObject `json:"messages"`
	Bindings kafkaBinding   `json:"bindings,omitzero"`
}

type messageObject struct {
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	ContentType string `json:"contentType,omitempty"`
	Extension   struct {
		Event   string `json:"event,omitempty"`
		Type    string `json:"type,omitempty"`
		KeyType string `json:"key-type,omitempty"`
	} `json:"x-kgen,omitzero"`
	Headers  schemaObject `json:"headers,omitzero"`
	Payload  schemaObject `json:"payload,omitzero"`
	Bindings kafkaBinding `json:"bindings,omitzero"`
}

// kafkaBinding has the fields for a server, a channel, an operation and a message.
type kafkaBinding struct {
	Kafka struct {
		SchemaRegistryURL       string       `json:"schemaRegistryUrl,omitempty"`
		Partitions              int          `json:"partitions,omitempty"`
		Replicas                int          `json:"replicas,omitempty"`
		GroupID                 schemaObject `json:"groupId,omitzero"`
		Key                     schemaObject `json:"key,omitzero"`
		SchemaIDLocation        string       `json:"schemaIdLocation,omitempty"`
		SchemaIDPayloadEncoding string       `json:"schemaIdPayloadEncoding,omitempty"`
		SchemaLookupStrategy    string       `json:"schemaLookupStrategy,omitempty"`
	} `json:"kafka"`
}

// schemaObject is a reference, one of the few schemas that kgen writes itself, or either with its format.
type schemaObject struct {
	SchemaFormat    string                `json:"schemaFormat,omitempty"`
	Schema          *schemaObject         `json:"schema,omitempty"`
	Ref             string                `json:"$ref,omitempty"`
	Type            string                `json:"type,omitempty"`
	Const           string                `json:"const,omitempty"`
	Format          string                `json:"format,omitempty"`
	ContentEncoding string                `json:"contentEncoding,omitempty"`
	Description     string                `json:"description,omitempty"`
	Required        []string              `json:"required,omitempty"`
	Properties      ordered[schemaObject] `json:"properties,omitempty"`
	Extension       struct {
		Data *schemaObject `json:"data"`
	} `json:"x-kgen,omitzero"`
}

// add gives an object's schema a property, unless it has that.
func (s *schemaObject) add(name string, required bool, property schemaObject) {
	if s.Properties.has(name) {
		return
	}
	if s.Type = "object"; required {
		s.Required = append(s.Required, name)
	}
	s.Properties.add(name, property)
}

type multiFormatSchema struct {
	SchemaFormat string `json:"schemaFormat"`
	Schema       *node  `json:"schema"`
	Extension    struct {
		Imports ordered[string] `json:"imports"`
	} `json:"x-kgen,omitzero"`
}

// ordered is a JSON object that keeps the order of its keys, as the first output is the default.
type ordered[T any] []entry[T]

type entry[T any] struct {
	key   string
	value T
}

func (o *ordered[T]) add(key string, value T) { *o = append(*o, entry[T]{key, value}) }

func (o ordered[T]) has(key string) bool {
	for _, e := range o {
		if e.key == key {
			return true
		}
	}
	return false
}

// MarshalJSON implements json.Marshaler.
func (o ordered[T]) MarshalJSON() ([]byte, error) {
	members := make([]string, len(o))
	for i, e := range o {
		value, err := json.Marshal(e.value)
		if err != nil {
			return nil, err
		}
		members[i] = quote(e.key) + ":" + string(value)
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

// YAML returns the document as YAML.
func (d Document) YAML() (string, error) {
	asJSON, err := json.Marshal(d)
	if err != nil {
		return "", err
	}
	root, err := jsondoc.Parse(asJSON)
	if err != nil {
		return "", err
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(toYAML(root)), encoder.Close())
	return out.String(), err
}

func toYAML(from *jsondoc.Node) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: from.Text}
	switch from.Kind {
	case jsondoc.String:
		return yamlString(from.Text)
	case jsondoc.Array:
		n.Kind = yaml.SequenceNode
		for _, item := range from.Items {
			n.Content = append(n.Content, toYAML(item))
		}
	case jsondoc.Object:
		n.Kind = yaml.MappingNode
		for _, m := range from.Members {
			n.Content = append(n.Content, yamlString(m.Name), toYAML(m.Value))
		}
	}
	return n
}

// yamlString quotes what any version of YAML would read as another type, or as other text.
func yamlString(s string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s}
	switch strings.ToLower(s) {
	case "y", "n", "yes", "no", "on", "off", "<<", "=":
		n.Style = yaml.DoubleQuotedStyle
	}
	if s != "" && strings.ContainsAny(s[:1], "0123456789+-. \t\n") || strings.ContainsAny(s, "\u0085\u2028\u2029\ufeff") {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}
