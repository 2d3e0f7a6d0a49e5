package storage

import (
	"reflect"
	"testing"
)

// A text that is not copied would point into the file, and change with it.
func TestEveryTextOfAPackedRecordIsCopied(t *testing.T) {
	expectAllTexts(t, bindingTexts)
	expectAllTexts(t, tokenTexts)
}

func expectAllTexts[T any](t *testing.T, texts func(*T, func(*string))) {
	t.Helper()
	var object T
	texts(&object, func(text *string) { *text = "copied" })
	for field, value := range reflect.ValueOf(&object).Elem().Fields() {
		if kind := value.Kind(); kind == reflect.String && value.IsZero() || kind == reflect.Slice || kind == reflect.Map {
			t.Errorf("%T.%s is not copied", object, field.Name)
		}
	}
}
