package templates

import "time"

// RetryAlerts are the thresholds of the alerts on waiting records.
type RetryAlerts struct {
	Seconds int // that the oldest has waited
	Records int // that wait in all
	Keys    int // that wait in one instance, for one input
}

// RetryAlerts returns thresholds that leave time to act before a limit is reached.
func (d Data) RetryAlerts() RetryAlerts {
	retry := d.Settings.Retry
	return RetryAlerts{Seconds: int(min(time.Hour, retry.MaxAge/2).Seconds()), Records: 10000, Keys: retry.MaxKeys * 8 / 10}
}
