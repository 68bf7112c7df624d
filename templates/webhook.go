package templates

import "github.com/kgen/kgen/specs"

// webhookHandlerOf returns the parts of a handler that delivers its messages to the endpoint.
func webhookHandlerOf(spec specs.Spec, route Route) []part {
	return []part{
		always("handler/common"),
		always("webhook/handler"),
		{"webhook/check", route.IsDeposit()},
		always("webhook/body/" + bodyOf(route)),
		idempotencyKeyOf(spec),
		always("order/" + orderOf(spec, route)),
	}
}

// bodyOf names the part that turns a route's value into the body of a request.
func bodyOf(route Route) string {
	if codec := route.Input.Codec; codec == specs.CodecBytes || codec == specs.CodecProtobuf {
		return string(codec)
	}
	return string(specs.CodecJSON)
}

func idempotencyKeyOf(spec specs.Spec) part {
	return either(len(spec.Inputs) > 1, "webhook/id/topic", "webhook/id/plain")
}
