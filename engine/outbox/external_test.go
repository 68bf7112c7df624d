package outbox

import (
	"strings"
	"testing"

	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/engine/sqldb"
)

func TestExternalRelayIsRefusedWhereItCannotWork(t *testing.T) {
	for _, tc := range []struct {
		oneWriter   bool
		partitioner service.Partitioner
		order       service.Order
		want        string
	}{
		{false, service.PartitionerMurmur2, service.OrderKey, ""},
		{true, service.PartitionerMurmur2, service.OrderKey, "OUTBOX_RELAY is false, but SQLite"},
		{false, service.PartitionerCrc32, service.OrderKey, "--key-hash murmur2"},
		{false, service.PartitionerCrc32, service.OrderNone, ""},
		{false, service.PartitionerFnv1a, service.OrderTotal, ""},
	} {
		d := service.Definition{Name: "orders", Role: service.RoleProducer, Order: tc.order, Topics: service.Topics{Main: "orders"}, Producer: service.Producer{Partitioner: tc.partitioner}}
		table := &Table{set: Set{{DB: &sqldb.DB{Dialect: &sqldb.Dialect{OneWriter: tc.oneWriter}}}}}
		err := d.WithHost(t.Context(), d.DefaultConfig(), table.openSweeper)
		if (err != nil) != (tc.want != "") || err != nil && !strings.Contains(err.Error(), tc.want) || err == nil && table.sweeper.Group != "orders.outbox" {
			t.Errorf("%+v: %v", tc, err)
		}
	}
}
