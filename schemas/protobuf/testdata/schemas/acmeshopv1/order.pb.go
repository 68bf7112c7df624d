// Source: order2.proto

package acmeshopv1

import (
	protoinit "github.com/kgen/kgen/engine/codec/protobuf/protoinit"
	protoreflect "google.golang.org/protobuf/reflect/protoreflect"
	protoimpl "google.golang.org/protobuf/runtime/protoimpl"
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

type Order_State int32

const (
	Order_OPEN Order_State = 1
	Order_PAID Order_State = 2
)

// Enum value maps for Order_State.
var (
	Order_State_name = map[int32]string{
		1: "OPEN",
		2: "PAID",
	}
	Order_State_value = map[string]int32{
		"OPEN": 1,
		"PAID": 2,
	}
)

func (x Order_State) Enum() *Order_State {
	p := new(Order_State)
	*p = x
	return p
}

func (x Order_State) String() string {
	return protoimpl.X.EnumStringOf(x.Descriptor(), protoreflect.EnumNumber(x))
}

func (Order_State) Descriptor() protoreflect.EnumDescriptor {
	return file_order2_proto_enumTypes[0].Descriptor()
}

func (Order_State) Type() protoreflect.EnumType {
	return &file_order2_proto_enumTypes[0]
}

func (x Order_State) Number() protoreflect.EnumNumber {
	return protoreflect.EnumNumber(x)
}

// Deprecated: Do not use.
func (x *Order_State) UnmarshalJSON(b []byte) error {
	num, err := protoimpl.X.UnmarshalJSONEnum(x.Descriptor(), b)
	if err != nil {
		return err
	}
	*x = Order_State(num)
	return nil
}

// Deprecated: Use Order_State.Descriptor instead.
func (Order_State) EnumDescriptor() ([]byte, []int) {
	return file_order2_proto_rawDescGZIP(), []int{0, 0}
}

type Order struct {
	state           protoimpl.MessageState `protogen:"open.v1"`
	State           *Order_State           `protobuf:"varint,1,req,name=state,enum=acme.shop.v1.Order_State" json:"state,omitempty"`
	extensionFields protoimpl.ExtensionFields
	unknownFields   protoimpl.UnknownFields
	sizeCache       protoimpl.SizeCache
}

func (x *Order) Reset() {
	*x = Order{}
	mi := &file_order2_proto_msgTypes[0]
	ms := protoimpl.X.MessageStateOf(protoimpl.Pointer(x))
	ms.StoreMessageInfo(mi)
}

func (x *Order) String() string {
	return protoimpl.X.MessageStringOf(x)
}

func (*Order) ProtoMessage() {}

func (x *Order) ProtoReflect() protoreflect.Message {
	mi := &file_order2_proto_msgTypes[0]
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
	return file_order2_proto_rawDescGZIP(), []int{0}
}

func (x *Order) GetState() Order_State {
	if x != nil && x.State != nil {
		return *x.State
	}
	return Order_OPEN
}

var file_order2_proto_extTypes = []protoimpl.ExtensionInfo{
	{
		ExtendedType:  (*Order)(nil),
		ExtensionType: (*string)(nil),
		Field:         100,
		Name:          "acme.shop.v1.note",
		Tag:           "bytes,100,opt,name=note",
		Filename:      "order2.proto",
	},
}

// Extension fields to Order.
var (
	// optional string note = 100;
	E_Note = &file_order2_proto_extTypes[0]
)

var File_order2_proto protoreflect.FileDescriptor

const file_order2_proto_rawDesc = "" +
	"\n" +
	"\forder2.proto\x12\facme.shop.v1\"\\\n" +
	"\x05Order\x12/\n" +
	"\x05state\x18\x01 \x02(\x0e2\x19.acme.shop.v1.Order.StateR\x05state\"\x1b\n" +
	"\x05State\x12\b\n" +
	"\x04OPEN\x10\x01\x12\b\n" +
	"\x04PAID\x10\x02*\x05\bd\x10\xc8\x01:'\n" +
	"\x04note\x12\x13.acme.shop.v1.Order\x18d \x01(\tR\x04noteBWZUgithub.com/kgen/kgen/schemas/protobuf/testdata/schemas/acmeshopv1;acmeshopv1"

var (
	file_order2_proto_rawDescOnce sync.Once
	file_order2_proto_rawDescData []byte
)

func file_order2_proto_rawDescGZIP() []byte {
	file_order2_proto_rawDescOnce.Do(func() {
		file_order2_proto_rawDescData = protoimpl.X.CompressGZIP(unsafe.Slice(unsafe.StringData(file_order2_proto_rawDesc), len(file_order2_proto_rawDesc)))
	})
	return file_order2_proto_rawDescData
}

var file_order2_proto_enumTypes = make([]protoimpl.EnumInfo, 1)
var file_order2_proto_msgTypes = make([]protoimpl.MessageInfo, 1)
var file_order2_proto_goTypes = []any{
	(Order_State)(0), // 0: acme.shop.v1.Order.State
	(*Order)(nil),    // 1: acme.shop.v1.Order
}
var file_order2_proto_depIdxs = []int32{
	0, // 0: acme.shop.v1.Order.state:type_name -> acme.shop.v1.Order.State
	1, // 1: acme.shop.v1.note:extendee -> acme.shop.v1.Order
	2, // [2:2] is the sub-list for method output_type
	2, // [2:2] is the sub-list for method input_type
	2, // [2:2] is the sub-list for extension type_name
	1, // [1:2] is the sub-list for extension extendee
	0, // [0:1] is the sub-list for field type_name
}

func init() { file_order2_proto_init() }
func file_order2_proto_init() {
	if File_order2_proto != nil {
		return
	}
	type x struct{}
	out := protoimpl.TypeBuilder{
		File: protoimpl.DescBuilder{
			FileRegistry:  &protoinit.Files,
			GoPackagePath: reflect.TypeOf(x{}).PkgPath(),
			RawDescriptor: unsafe.Slice(unsafe.StringData(file_order2_proto_rawDesc), len(file_order2_proto_rawDesc)),
			NumEnums:      1,
			NumMessages:   1,
			NumExtensions: 1,
			NumServices:   0,
		},
		TypeRegistry:      protoinit.Types{Global: true},
		GoTypes:           file_order2_proto_goTypes,
		DependencyIndexes: file_order2_proto_depIdxs,
		EnumInfos:         file_order2_proto_enumTypes,
		MessageInfos:      file_order2_proto_msgTypes,
		ExtensionInfos:    file_order2_proto_extTypes,
	}.Build()
	File_order2_proto = out.File
	file_order2_proto_goTypes = nil
	file_order2_proto_depIdxs = nil
}
