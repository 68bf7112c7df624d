package servers

import (
	"context"
	"errors"
	"fmt"
	"syscall"
)

// KillBrokers is kill -9 of brokers that this process started. Their ids count from 1.
func (k *Kafka) KillBrokers(ids ...int32) {
	for _, id := range ids {
		k.nodes[id].Kill()
	}
}

// PauseBrokers freezes brokers that this process started.
func (k *Kafka) PauseBrokers(ids ...int32) error { return k.signalBrokers(syscall.SIGSTOP, ids) }

// ResumeBrokers undoes PauseBrokers.
func (k *Kafka) ResumeBrokers(ids ...int32) error { return k.signalBrokers(syscall.SIGCONT, ids) }

func (k *Kafka) signalBrokers(sig syscall.Signal, ids []int32) error {
	var errs []error
	for _, id := range ids {
		errs = append(errs, k.nodes[id].Signal(sig))
	}
	return errors.Join(errs...)
}

// Pause freezes the cluster: connections stay open and nothing answers.
func (k *Kafka) Pause() error { return k.signal(syscall.SIGSTOP) }

// Resume undoes Pause.
func (k *Kafka) Resume() error { return k.signal(syscall.SIGCONT) }

func (k *Kafka) signal(sig syscall.Signal) error {
	if k.nodes == nil {
		return errors.New("this process did not start the cluster, so it sends it no signals")
	}
	var errs []error
	for _, node := range k.nodes {
		errs = append(errs, node.Signal(sig))
	}
	return errors.Join(errs...)
}

// Restore restarts the brokers that were killed, on their ports and data, and
// returns when the cluster is healthy.
func (k *Kafka) Restore(ctx context.Context) error {
	for id, node := range k.nodes {
		if !node.Exited() {
			continue
		}
		restarted, err := node.Again()
		if err != nil {
			return fmt.Errorf("restart Kafka node %d: %w", id, err)
		}
		k.nodes[id] = restarted
	}
	return k.AwaitHealthy(ctx)
}
