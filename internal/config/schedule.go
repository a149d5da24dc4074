package config

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/signedin/signedin/internal/site"
)

const daysInWeek = 7

// localSchedule reads a cron line in this machine's zone, whatever zone the
// time that it is given is in.
type localSchedule struct{ cron.Schedule }

func (s localSchedule) Next(t time.Time) time.Time { return s.Schedule.Next(t.Local()) }

func parseSchedule(spec string) (site.Schedule, error) {
	words := strings.Fields(spec)
	// cron panics on a zone with nothing after it, and rounds a short interval up.
	if len(words) == 1 && strings.Contains(spec, "TZ=") {
		return nil, errors.New("it has a time zone and no times")
	}
	last := len(words) - 1
	words[last] = sundayAsZero(words[last])
	spec = strings.Join(words, " ")
	if strings.HasPrefix(spec, "@") {
		spec = strings.ToLower(spec)
	}
	if _, every, ok := strings.Cut(spec, "@every "); ok {
		if d, err := time.ParseDuration(every); err != nil || d < time.Second {
			return nil, errors.New("the interval must be 1s or more, in h, m or s")
		}
	}
	schedule, err := cron.ParseStandard(spec)
	if err != nil {
		return nil, err
	}
	if schedule.Next(time.Now()).IsZero() {
		return nil, errors.New("that time never comes")
	}
	return localSchedule{schedule}, nil
}

// sundayAsZero rewrites a list of weekdays for the cron package, which knows
// Sunday only as 0. So "5-7" becomes "5,6,0".
func sundayAsZero(list string) string {
	items := strings.Split(list, ",")
	for i, item := range items {
		if days, ok := daysUpToSunday(item); ok {
			items[i] = strings.Join(days, ",")
		}
	}
	return strings.Join(items, ",")
}

// daysUpToSunday spells out an item that ends on a Sunday at the end of the
// week, such as "7", "1-7/2" or "fri-sun". It reports false for any other.
func daysUpToSunday(item string) (days []string, ok bool) {
	span, stepText, hasStep := strings.Cut(strings.ToLower(item), "/")
	from, to, isRange := strings.Cut(span, "-")
	if !isRange {
		to = from
	}
	first := weekday(from)
	endsOnNamedSunday := to == "sun" && first > 0
	if to != "7" && !endsOnNamedSunday {
		return nil, false
	}
	step := 1
	if hasStep {
		step, _ = strconv.Atoi(stepText) // the cron package reports a bad one
	}
	if first < 0 || step < 1 || step > daysInWeek {
		return nil, false
	}
	for day := first; day <= daysInWeek; day += step {
		days = append(days, strconv.Itoa(day%daysInWeek))
	}
	return days, true
}

// weekday returns the number, from 0 to 7, that text stands for, or -1.
func weekday(text string) int {
	if day, err := strconv.Atoi(text); err == nil && day <= daysInWeek {
		return day
	}
	return slices.Index([]string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}, text)
}
