// Source: order.proto

package schemas

import (
	protoinit "github.com/kgen/kgen/engine/codec/protobuf/protoinit"
	commonv1 "github.com/kgen/kgen/schemas/protobuf/testdata/schemas/commonv1"
	typepb "github.com/kgen/kgen/schemas/protobuf/testdata/schemas/typepb"
	protoreflect "google.golang.org/protobuf/reflect/protoreflect"
	protoimpl "google.golang.org/protobuf/runtime/protoimpl"
	anypb "google.golang.org/protobuf/types/known/anypb"
	timestamppb "google.golang.org/protobuf/types/known/timestamppb"
	reflect "reflect"
	sync "sync"
	unsafe "unsafe"
)

const (
	// Verify that this generated code is sufficiently up-to-date.
	_ = protoimpl.EnforceVersion(20 - protoimpl.MinVersion)
	// Verify that runtime/protoimpl is sufficiently up-to-date.
	_ = protoimpl.EnforceVersion(protoimpl.MaxVersion - 20)
)

// An order, as the shop took it.
type Order struct {
	state protoimpl.MessageState `protogen:"open.v1"`
	Type  string                 `protobuf:"bytes,1,opt,name=type,proto3" json:"type,omitempty"`
	Lines []*Order_Line          `protobuf:"bytes,2,rep,name=lines,proto3" json:"lines,omitempty"`
	Range map[string]*Order      `protobuf:"bytes,3,rep,name=range,proto3" json:"range,omitempty" protobuf_key:"bytes,1,opt,name=key" protobuf_val:"bytes,2,opt,name=value"`
	// Types that are valid to be assigned to Delivery:
	//
	//	*Order_Day
	//	*Order_Time
	Delivery      isOrder_Delivery `protobuf_oneof:"delivery"`
	ProtoReflect_ *bool            `protobuf:"varint,6,opt,name=proto_reflect,json=protoReflect,proto3,oneof" json:"proto_reflect,omitempty"`
	Extra         *anypb.Any       `protobuf:"bytes,7,opt,name=extra,proto3" json:"extra,omitempty"`
	unknownFields protoimpl.UnknownFields
	sizeCache     protoimpl.SizeCache
}

func (x *Order) Reset() {
	*x = Order{}
	mi := &file_order_proto_msgTypes[0]
	ms := protoimpl.X.MessageStateOf(protoimpl.Pointer(x))
	ms.StoreMessageInfo(mi)
}

func (x *Order) String() string {
	return protoimpl.X.MessageStringOf(x)
}

func (*Order) ProtoMessage() {}

func (x *Order) ProtoReflect() protoreflect.Message {
	mi := &file_order_proto_msgTypes[0]
	if x != nil {
		ms := protoimpl.X.MessageStateOf(protoimpl.Pointer(x))
		if ms.LoadMessageInfo() == nil {
			ms.StoreMessageInfo(mi)
		}
		return ms
	}
	return mi.MessageOf(x)
}

// Deprecated: Use Order.ProtoReflect.Descriptor instead.
func (*Order) Descriptor() ([]byte, []int) {
	return file_order_proto_rawDescGZIP(), []int{0}
}

func (x *Order) GetType() string {
	if x != nil {
		return x.Type
	}
	return ""
}

func (x *Order) GetLines() []*Order_Line {
	if x != nil {
		return x.Lines
	}
	return nil
}

func (x *Order) GetRange() map[string]*Order {
	if x != nil {
		return x.Range
	}
	return nil
}

func (x *Order) GetDelivery() isOrder_Delivery {
	if x != nil {
		return x.Delivery
	}
	return nil
}

func (x *Order) GetDay() *typepb.Date {
	if x != nil {
		if x, ok := x.Delivery.(*Order_Day); ok {
			return x.Day
		}
	}
	return nil
}

func (x *Order) GetTime() *timestamppb.Timestamp {
	if x != nil {
		if x, ok := x.Delivery.(*Order_Time); ok {
			return x.Time
		}
	}
	return nil
}

func (x *Order) GetProtoReflect_() bool {
	if x != nil && x.ProtoReflect_ != nil {
		return *x.ProtoReflect_
	}
	return false
}

func (x *Order) GetExtra() *anypb.Any {
	if x != nil {
		return x.Extra
	}
	return nil
}

type isOrder_Delivery interface {
	isOrder_Delivery()
}

type Order_Day struct {
	Day *typepb.Date `protobuf:"bytes,4,opt,name=day,proto3,oneof"`
}

type Order_Time struct {
	Time *timestamppb.Timestamp `protobuf:"bytes,5,opt,name=time,proto3,oneof"`
}

func (*Order_Day) isOrder_Delivery() {}

func (*Order_Time) isOrder_Delivery() {}

type Order_Line struct {
	state         protoimpl.MessageState `protogen:"open.v1"`
	Price         *commonv1.Money        `protobuf:"bytes,1,opt,name=price,proto3" json:"price,omitempty"`
	unknownFields protoimpl.UnknownFields
	sizeCache     protoimpl.SizeCache
}

func (x *Order_Line) Reset() {
	*x = Order_Line{}
	mi := &file_order_proto_msgTypes[1]
	ms := protoimpl.X.MessageStateOf(protoimpl.Pointer(x))
	ms.StoreMessageInfo(mi)
}

func (x *Order_Line) String() string {
	return protoimpl.X.MessageStringOf(x)
}

func (*Order_Line) ProtoMessage() {}

func (x *Order_Line) ProtoReflect() protoreflect.Message {
	mi := &file_order_proto_msgTypes[1]
	if x != nil {
		ms := protoimpl.X.MessageStateOf(protoimpl.Pointer(x))
		if ms.LoadMessageInfo() == nil {
			ms.StoreMessageInfo(mi)
		}
		return ms
	}
	return mi.MessageOf(x)
}

// Deprecated: Use Order_Line.ProtoReflect.Descriptor instead.
func (*Order_Line) Descriptor() ([]byte, []int) {
	return file_order_proto_rawDescGZIP(), []int{0, 0}
}

func (x *Order_Line) GetPrice() *commonv1.Money {
	if x != nil {
		return x.Price
	}
	return nil
}

var File_order_proto protoreflect.FileDescriptor

const file_order_proto_rawDesc = "" +
	"\n" +
	"\vorder.proto\x12\facme.shop.v1\x1a\x1aacme/common/v1/money.proto\x1a\x16google/type/date.proto\x1a\x19google/protobuf/any.proto\x1a\x1fgoogle/protobuf/timestamp.proto\"\xd8\x03\n" +
	"\x05Order\x12\x18\n" +
	"\x04type\x18\x01 \x01(\tB\x04\x88\xb5\x18\x01R\x04type\x12.\n" +
	"\x05lines\x18\x02 \x03(\v2\x18.acme.shop.v1.Order.LineR\x05lines\x124\n" +
	"\x05range\x18\x03 \x03(\v2\x1e.acme.shop.v1.Order.RangeEntryR\x05range\x12%\n" +
	"\x03day\x18\x04 \x01(\v2\x11.google.type.DateH\x00R\x03day\x120\n" +
	"\x04time\x18\x05 \x01(\v2\x1a.google.protobuf.TimestampH\x00R\x04time\x12(\n" +
	"\rproto_reflect\x18\x06 \x01(\bH\x01R\fprotoReflect\x88\x01\x01\x12*\n" +
	"\x05extra\x18\a \x01(\v2\x14.google.protobuf.AnyR\x05extra\x1a3\n" +
	"\x04Line\x12+\n" +
	"\x05price\x18\x01 \x01(\v2\x15.acme.common.v1.MoneyR\x05price\x1aM\n" +
	"\n" +
	"RangeEntry\x12\x10\n" +
	"\x03key\x18\x01 \x01(\tR\x03key\x12)\n" +
	"\x05value\x18\x02 \x01(\v2\x13.acme.shop.v1.OrderR\x05value:\x028\x01B\n" +
	"\n" +
	"\bdeliveryB\x10\n" +
	"\x0e_proto_reflectBIZGgithub.com/kgen/kgen/schemas/protobuf/testdata/schemas;schemasb\x06proto3"

var (
	file_order_proto_rawDescOnce sync.Once
	file_order_proto_rawDescData []byte
)

func file_order_proto_rawDescGZIP() []byte {
	file_order_proto_rawDescOnce.Do(func() {
		file_order_proto_rawDescData = protoimpl.X.CompressGZIP(unsafe.Slice(unsafe.StringData(file_order_proto_rawDesc), len(file_order_proto_rawDesc)))
	})
	return file_order_proto_rawDescData
}

var file_order_proto_msgTypes = make([]protoimpl.MessageInfo, 3)
var file_order_proto_goTypes = []any{
	(*Order)(nil),                 // 0: acme.shop.v1.Order
	(*Order_Line)(nil),            // 1: acme.shop.v1.Order.Line
	nil,                           // 2: acme.shop.v1.Order.RangeEntry
	(*typepb.Date)(nil),           // 3: google.type.Date
	(*timestamppb.Timestamp)(nil), // 4: google.protobuf.Timestamp
	(*anypb.Any)(nil),             // 5: google.protobuf.Any
	(*commonv1.Money)(nil),        // 6: acme.common.v1.Money
}
var file_order_proto_depIdxs = []int32{
	1, // 0: acme.shop.v1.Order.lines:type_name -> acme.shop.v1.Order.Line
	2, // 1: acme.shop.v1.Order.range:type_name -> acme.shop.v1.Order.RangeEntry
	3, // 2: acme.shop.v1.Order.day:type_name -> google.type.Date
	4, // 3: acme.shop.v1.Order.time:type_name -> google.protobuf.Timestamp
	5, // 4: acme.shop.v1.Order.extra:type_name -> google.protobuf.Any
	6, // 5: acme.shop.v1.Order.Line.price:type_name -> acme.common.v1.Money
	0, // 6: acme.shop.v1.Order.RangeEntry.value:type_name -> acme.shop.v1.Order
	7, // [7:7] is the sub-list for method output_type
	7, // [7:7] is the sub-list for method input_type
	7, // [7:7] is the sub-list for extension type_name
	7, // [7:7] is the sub-list for extension extendee
	0, // [0:7] is the sub-list for field type_name
}

func init() { file_order_proto_init() }
func file_order_proto_init() {
	if File_order_proto != nil {
		return
	}
	file_order_proto_msgTypes[0].OneofWrappers = []any{
		(*Order_Day)(nil),
		(*Order_Time)(nil),
	}
	type x struct{}
	out := protoimpl.TypeBuilder{
		File: protoimpl.DescBuilder{
			FileRegistry:  &protoinit.Files,
			GoPackagePath: reflect.TypeOf(x{}).PkgPath(),
			RawDescriptor: unsafe.Slice(unsafe.StringData(file_order_proto_rawDesc), len(file_order_proto_rawDesc)),
			NumEnums:      0,
			NumMessages:   3,
			NumExtensions: 0,
			NumServices:   0,
		},
		TypeRegistry:      protoinit.Types{Global: true},
		GoTypes:           file_order_proto_goTypes,
		DependencyIndexes: file_order_proto_depIdxs,
		MessageInfos:      file_order_proto_msgTypes,
	}.Build()
	File_order_proto = out.File
	file_order_proto_goTypes = nil
	file_order_proto_depIdxs = nil
}
