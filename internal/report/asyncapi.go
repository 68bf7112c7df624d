package report

import "github.com/kgen/kgen/asyncapi"

// AsyncAPI is the report of kgen asyncapi.
type AsyncAPI struct {
	header
	Document asyncapi.Document `json:"document"`

	yaml string
}

// NewAsyncAPI returns the report of a document.
func NewAsyncAPI(doc asyncapi.Document) (AsyncAPI, error) {
	yaml, err := doc.YAML()
	return AsyncAPI{header{jsonVersion}, doc, yaml}, err
}

// Text implements Report.
func (a AsyncAPI) Text() string { return a.yaml }
