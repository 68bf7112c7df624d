package specs

import "slices"

// WebhookProfile is the preset whose starter calls an HTTP endpoint.
const WebhookProfile = "webhook"

// CallsEndpoint reports whether the project has the starter and the demo of
// WebhookProfile, as do those of a profile that extends it.
func (s Spec) CallsEndpoint() bool {
	return !s.IsPackage() && (s.Profile == WebhookProfile || slices.Contains(s.Ancestors, WebhookProfile))
}
