package app

import "example.com/deposits/internal/app/work"

var meter = work.FromEnv()
