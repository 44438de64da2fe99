package tags

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tickwheel/tickwheel/cronexpr"
	"github.com/tickwheel/tickwheel/trigger"
)

// trigger returns the trigger that the tag describes. The result is not valid after a mistake.
func (f *field) trigger() trigger.Trigger {
	delay, hasDelay := parseValue(f, "initialDelay", parseDurationOrMillis)
	zone, hasZone := parseValue(f, "zone", parseZone)

	var t trigger.Trigger
	if f.timingKey == "initialDelay" {
		t = trigger.After(delay)
	} else {
		t, _ = parseValue(f, f.timingKey, triggerParsers[f.timingKey])
	}
	if t == nil {
		return nil
	}
	if hasZone {
		var err error
		if t, err = inZone(t, zone); err != nil {
			f.failKeyf(f.timingKey, "%w", err)
			return nil
		}
	}
	if hasDelay && f.timingKey != "initialDelay" {
		return trigger.StartAfter(t, delay)
	}
	return t
}

// triggerParsers reads the value of each timing key except initialDelay.
var triggerParsers = map[string]func(string) (trigger.Trigger, error){
	"cron":       parseCron,
	"fixedRate":  func(text string) (trigger.Trigger, error) { return parsePeriodic(text, trigger.FixedRate) },
	"fixedDelay": func(text string) (trigger.Trigger, error) { return parsePeriodic(text, trigger.FixedDelay) },
	"trigger":    trigger.Parse,
}

func parseCron(text string) (trigger.Trigger, error) {
	t := trigger.Cron(text)
	return t, trigger.Validate(t)
}

func parsePeriodic(text string, newTrigger func(time.Duration) trigger.Trigger) (trigger.Trigger, error) {
	period, err := parseDurationOrMillis(text)
	if err != nil {
		return nil, err
	}
	t := newTrigger(period)
	return t, trigger.Validate(t)
}

// parseDurationOrMillis also reads a number without a unit, as milliseconds, as Spring does.
func parseDurationOrMillis(text string) (time.Duration, error) {
	if strings.Trim(text, "-0123456789") == "" {
		text += "ms"
	}
	return parseDuration(text)
}

// parseZone accepts the same names as the TZ= prefix of a cron expression.
func parseZone(name string) (*time.Location, error) {
	schedule, err := cronexpr.Parse("TZ=" + name + " @daily")
	if err != nil {
		return nil, errors.New("want an IANA name such as Asia/Shanghai; import time/tzdata if the machine has no zone files")
	}
	return schedule.Location(), nil
}

// inZone writes zone into the trigger's cron expression, so that the text form shows it.
func inZone(t trigger.Trigger, zone *time.Location) (trigger.Trigger, error) {
	text := fmt.Sprint(t)
	expr, _, _ := strings.Cut(text, ";")
	switch schedule, err := cronexpr.Parse(expr); {
	case err != nil:
		return nil, fmt.Errorf("zone:%q applies only to a cron expression", zone)
	case schedule.Location() == nil:
		return trigger.Parse("TZ=" + zone.String() + " " + text)
	case schedule.Location().String() != zone.String():
		return nil, fmt.Errorf("zone:%q differs from the expression's own", zone)
	}
	return t, nil
}
