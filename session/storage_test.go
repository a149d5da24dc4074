package session

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestStorageKeepsItsLimitsAndItsSmallItems(t *testing.T) {
	filler := strings.Repeat("x", 2*MaxItemBytes)
	rapid.Check(t, func(t *rapid.T) {
		token := Item{Area: AreaLocal, Key: "token", Value: "small"}
		var items []Item
		size := rapid.IntRange(20, rapid.SampledFrom([]int{100, 5000, len(filler)}).Draw(t, "largest"))
		for range rapid.IntRange(0, 2*MaxItems).Draw(t, "items") {
			items = append(items, Item{Area: AreaLocal, Value: filler[:size.Draw(t, "size")]})
		}
		kept, total := NewStorage(append(items, token)...).Limited().Items(), 0
		for _, item := range kept {
			total += item.size()
			if item.size() > MaxItemBytes {
				t.Fatalf("an item of %d bytes was kept", item.size())
			}
		}
		if len(kept) > MaxItems || total > MaxStorageBytes || kept[len(kept)-1] != token {
			t.Fatalf("%d items of %d bytes", len(kept), total)
		}
	})
}

func TestPasswordIsNeverRevealed(t *testing.T) {
	storage := NewStorage(Item{Area: AreaPassword, Key: "Authorization", Value: "Basic"}, Item{Area: AreaLocal, Key: "a"})
	if plain := storage.Reveal(); len(plain) != 1 || plain[0].Key != "a" {
		t.Errorf("revealed %v", plain)
	}
	if _, err := StorageOf([]PlainItem{{Area: AreaPassword}}); err == nil {
		t.Error("a password was taken in")
	}
}
