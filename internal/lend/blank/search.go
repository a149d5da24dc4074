package blank

import (
	"bytes"
	"math"
	"slices"
)

// set finds all of its values in one pass, as Wu and Manber do. It slides a window
// as long as the shortest value, and the window's last two bytes tell how far it can
// jump. In ordinary text that is nearly its whole length.
type set struct {
	values          []string // each of two bytes or more
	window, longest int
	jump            [1 << 12]uint8 // by pairOf
}

func pairOf(a, b byte) int { return (int(a)<<5 ^ int(b)) & (1<<12 - 1) }

func newSet(values []string) *set {
	s := &set{values: slices.Compact(slices.Sorted(slices.Values(values))), window: math.MaxUint8}
	for _, value := range s.values {
		s.window, s.longest = min(s.window, len(value)), max(s.longest, len(value))
	}
	for i := range s.jump {
		s.jump[i] = uint8(s.window - 1)
	}
	for _, value := range s.values {
		for i := 1; i < s.window; i++ {
			pair := pairOf(value[i-1], value[i])
			s.jump[pair] = min(s.jump[pair], uint8(s.window-1-i))
		}
	}
	return s
}

type span struct{ start, end int }

// find returns where the values are in data. Two of them may overlap.
func find[T string | []byte](s *set, data T) []span {
	var spans []span
	for last := s.window - 1; last < len(data); {
		if jump := s.jump[pairOf(data[last-1], data[last])]; jump > 0 {
			last += int(jump)
			continue
		}
		start := last + 1 - s.window
		for _, value := range s.values {
			end := start + len(value)
			if end <= len(data) && data[start] == value[0] && string(data[start:end]) == value {
				spans = append(spans, span{start, end})
			}
		}
		last++
	}
	return spans
}

// unfinished returns where the longest end of data begins that may be the start of a value.
func (s *set) unfinished(data []byte) int {
	earliest := len(data)
	for _, value := range s.values {
		for from := max(0, len(data)-len(value)+1); from < earliest; from++ {
			i := bytes.IndexByte(data[from:earliest], value[0])
			if i < 0 {
				break
			}
			from += i
			if value[:len(data)-from] == string(data[from:]) {
				earliest = from
			}
		}
	}
	return earliest
}
