package app

import (
	"example.com/deposits/internal/kafka"
	"example.com/deposits/internal/probe"
)

func init() { probe.RetryAfter = kafka.RetryAfter }
