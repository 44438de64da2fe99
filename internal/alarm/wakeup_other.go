//go:build !linux

package alarm

import "time"

const hasWakeups = false

// wakeup does nothing here. The Linux version says what it is for.
type wakeup struct{}

func (*wakeup) set(time.Duration) {}
func (*wakeup) hold()             {}
func (*wakeup) clear()            {}
