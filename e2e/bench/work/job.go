// Package work is what every contestant has in common: its job, the deposits,
// the handler's work and the meter. It imports only the standard library, because
// it is copied into generated projects. java/Meter.java is its twin.
package work

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"time"
)

// JobVar is the variable that gives a contestant its Job, as JSON.
const JobVar = "BENCH_JOB"

// Job describes one run of one contestant.
type Job struct {
	Brokers  []string `json:"brokers"`
	Topic    string   `json:"topic"`
	Output   string   `json:"output"`
	Group    string   `json:"group"`
	Database string   `json:"database"`
	Registry string   `json:"registry"`

	Records int `json:"records"`
	Keys    int `json:"keys"`
	// Warmup is the count at which the clock starts, from 1.
	Warmup  int `json:"warmup"`
	Workers int `json:"workers"`
	// Sleep is the longest that handling a deposit takes.
	Sleep time.Duration `json:"sleep"`
	// Rate, if set, is how many deposits to send a second, timing each.
	Rate int `json:"rate"`
	// Failing is how many of the keys fail, and whose deposits are therefore not counted. They
	// ask for a retry after Deferral, if that is set.
	Failing  int           `json:"failing"`
	Deferral time.Duration `json:"deferral"`
	// Recovered says that those keys work again, and that theirs are the only deposits left.
	Recovered bool `json:"recovered"`
	// Profile, if set, is where to write a CPU profile of the timed part.
	Profile string `json:"profile"`
}

// Deposit is the starter's event. A run's amounts go from 1 to Job.Records, so
// the amount also tells which deposit it is.
type Deposit struct {
	Account string `json:"account"`
	Amount  int64  `json:"amount"`
}

// Deposit returns the job's nth deposit, from 1.
func (j Job) Deposit(n int64) Deposit {
	return Deposit{Account: "a" + strconv.FormatInt(scatter(n)%int64(j.Keys), 10), Amount: n}
}

// Fails reports whether the nth deposit fails.
func (j Job) Fails(n int64) bool { return !j.Recovered && j.ofFailingKey(n) }

func (j Job) ofFailingKey(n int64) bool {
	return j.Failing > 0 && scatter(n)%int64(j.Keys) < int64(j.Failing)
}

// Waiting returns how many deposits the failing keys have.
func (j Job) Waiting() (count int) {
	for n := int64(1); n <= int64(j.Records); n++ {
		if j.ofFailingKey(n) {
			count++
		}
	}
	return count
}

// goal returns how many deposits there are to count.
func (j Job) goal() int {
	if j.Recovered {
		return j.Waiting()
	}
	return j.Records - j.Waiting()
}

// scatter maps n to 32 bits that look random, and are the same in every run.
func scatter(n int64) int64 {
	x := uint64(n) * 0x9e3779b97f4a7c15
	return int64((x ^ x>>32) * 0xd6e8feb86659fd93 >> 32)
}

// FromEnv returns a meter for the job that this process was given.
func FromEnv() *Meter {
	var job Job
	if err := json.Unmarshal([]byte(os.Getenv(JobVar)), &job); err != nil {
		Must(fmt.Errorf("read %s, which the benchmark sets: %w", JobVar, err))
	}
	return NewMeter(job, os.Stdout)
}

// Must ends the process on an error: a run that has met one is void.
func Must(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
