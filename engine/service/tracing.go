package service

// Tracing makes a service's spans.
type Tracing interface{}
