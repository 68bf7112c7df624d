package gotext

import "testing"

func TestExported(t *testing.T) {
	for text, want := range map[string]string{
		"order_id": "OrderID", "orderId": "OrderID", "ORDER_ID": "OrderID", "image-urls": "ImageURLs", "sha256Sum": "Sha256Sum",
		"func": "Func", "3ds": "X3ds", "_": "X", "名前": "X名前", "cafe\u0301s": "Cafes", "a`b\"*/": "AB",
	} {
		if got := Exported(text); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestCommentHoldsNoDirective(t *testing.T) {
	got := Comment("//go:generate x\n\n\n+build y\r\ufeffz")
	if want := "// \"//go:generate\" x\n//\n// \"+build\" y z\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFileStem(t *testing.T) {
	for name, want := range map[string]string{"Order_test": "order-test", "COM1": "schema-com1", "_é": "schema"} {
		if got := FileStem(name); got != want {
			t.Errorf("%q: got %s, want %s", name, got, want)
		}
	}
}
