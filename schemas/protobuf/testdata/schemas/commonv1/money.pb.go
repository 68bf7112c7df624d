// Source: acme/common/v1/money.proto

package commonv1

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

type Money struct {
	state         protoimpl.MessageState `protogen:"open.v1"`
	Cents         *int64                 `protobuf:"varint,1,opt,name=cents" json:"cents,omitempty"`
	unknownFields protoimpl.UnknownFields
	sizeCache     protoimpl.SizeCache
}

func (x *Money) Reset() {
	*x = Money{}
	mi := &file_acme_common_v1_money_proto_msgTypes[0]
	ms := protoimpl.X.MessageStateOf(protoimpl.Pointer(x))
	ms.StoreMessageInfo(mi)
}

func (x *Money) String() string {
	return protoimpl.X.MessageStringOf(x)
}

func (*Money) ProtoMessage() {}

func (x *Money) ProtoReflect() protoreflect.Message {
	mi := &file_acme_common_v1_money_proto_msgTypes[0]
	if x != nil {
		ms := protoimpl.X.MessageStateOf(protoimpl.Pointer(x))
		if ms.LoadMessageInfo() == nil {
			ms.StoreMessageInfo(mi)
		}
		return ms
	}
	return mi.MessageOf(x)
}

// Deprecated: Use Money.ProtoReflect.Descriptor instead.
func (*Money) Descriptor() ([]byte, []int) {
	return file_acme_common_v1_money_proto_rawDescGZIP(), []int{0}
}

func (x *Money) GetCents() int64 {
	if x != nil && x.Cents != nil {
		return *x.Cents
	}
	return 0
}

var File_acme_common_v1_money_proto protoreflect.FileDescriptor

const file_acme_common_v1_money_proto_rawDesc = "" +
	"\n" +
	"\x1aacme/common/v1/money.proto\x12\x0eacme.common.v1\"\x1d\n" +
	"\x05Money\x12\x14\n" +
	"\x05cents\x18\x01 \x01(\x03R\x05centsBSZQgithub.com/kgen/kgen/schemas/protobuf/testdata/schemas/commonv1;commonv1b\beditionsp\xe8\a"

var (
	file_acme_common_v1_money_proto_rawDescOnce sync.Once
	file_acme_common_v1_money_proto_rawDescData []byte
)

func file_acme_common_v1_money_proto_rawDescGZIP() []byte {
	file_acme_common_v1_money_proto_rawDescOnce.Do(func() {
		file_acme_common_v1_money_proto_rawDescData = protoimpl.X.CompressGZIP(unsafe.Slice(unsafe.StringData(file_acme_common_v1_money_proto_rawDesc), len(file_acme_common_v1_money_proto_rawDesc)))
	})
	return file_acme_common_v1_money_proto_rawDescData
}

var file_acme_common_v1_money_proto_msgTypes = make([]protoimpl.MessageInfo, 1)
var file_acme_common_v1_money_proto_goTypes = []any{
	(*Money)(nil), // 0: acme.common.v1.Money
}
var file_acme_common_v1_money_proto_depIdxs = []int32{
	0, // [0:0] is the sub-list for method output_type
	0, // [0:0] is the sub-list for method input_type
	0, // [0:0] is the sub-list for extension type_name
	0, // [0:0] is the sub-list for extension extendee
	0, // [0:0] is the sub-list for field type_name
}

func init() { file_acme_common_v1_money_proto_init() }
func file_acme_common_v1_money_proto_init() {
	if File_acme_common_v1_money_proto != nil {
		return
	}
	type x struct{}
	out := protoimpl.TypeBuilder{
		File: protoimpl.DescBuilder{
			FileRegistry:  &protoinit.Files,
			GoPackagePath: reflect.TypeOf(x{}).PkgPath(),
			RawDescriptor: unsafe.Slice(unsafe.StringData(file_acme_common_v1_money_proto_rawDesc), len(file_acme_common_v1_money_proto_rawDesc)),
			NumEnums:      0,
			NumMessages:   1,
			NumExtensions: 0,
			NumServices:   0,
		},
		TypeRegistry:      protoinit.Types{Global: true},
		GoTypes:           file_acme_common_v1_money_proto_goTypes,
		DependencyIndexes: file_acme_common_v1_money_proto_depIdxs,
		MessageInfos:      file_acme_common_v1_money_proto_msgTypes,
	}.Build()
	File_acme_common_v1_money_proto = out.File
	file_acme_common_v1_money_proto_goTypes = nil
	file_acme_common_v1_money_proto_depIdxs = nil
}
