//! Reads Kryo's bytes into a graph of Java objects.
//!
//! A DROP of many partitions is encoded as deeply nested ORs, so the reader uses an explicit stack. Memory use is
//! proportional to the bytes read, never to a declared length.

use std::rc::Rc;

use super::classes::{self, Layout, Scalar, Slot};
use super::input::{Input, Version, build_decode_error};
use crate::filter::Error;

/// The content of a field or element.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Item {
    Null,
    Boolean(bool),
    Integer(i64),
    Float(f32),
    Double(f64),
    Text(Rc<str>),
    /// An index into [`Graph::objects`].
    Object(usize),
}

pub(super) struct Object {
    pub class: Rc<str>,
    /// The object's fields in the order of [`classes`], or its elements.
    pub items: Vec<Item>,
}

pub(super) struct Graph {
    pub root: Item,
    objects: Vec<Object>,
}

impl Graph {
    pub fn read(bytes: &[u8]) -> Result<Graph, Error> {
        // Hive 4's encoding starts with the root's class: the marker 1 for a named class, and then the name ID 0.
        let (version, root_slot) = match bytes {
            [1, 0, ..] => (Version::Kryo5, Slot::Any),
            _ => (Version::Kryo3, Slot::Final("ExprNodeGenericFuncDesc")),
        };
        let mut reader = Reader {
            input: Input { rest: bytes, version },
            class_names: Vec::new(),
            references: Vec::new(),
            objects: Vec::new(),
            pending_objects: Vec::new(),
        };
        let root = reader.read_item(root_slot)?;
        reader.read_pending_objects()?;
        if !reader.input.rest.is_empty() {
            return Err(build_decode_error(format!("it has {} trailing bytes", reader.input.rest.len())));
        }
        let objects = reader.objects;
        Ok(Graph { root, objects })
    }

    /// Returns the class and items of the object that `item` references. Both are empty if `item` is not an object.
    pub fn get_object(&self, item: &Item) -> (&str, &[Item]) {
        match item {
            Item::Object(index) => (&self.objects[*index].class, &self.objects[*index].items),
            _ => ("", &[]),
        }
    }
}

/// The unread part of an object.
enum PendingItems {
    Fields(&'static [Slot]),
    Elements(usize, Slot),
    /// Elements of a single class, whose name is written once before the elements.
    Homogeneous(usize, Rc<str>),
}

struct Reader<'a> {
    input: Input<'a>,
    /// The class names read so far. Each name is written once, and then referenced by index.
    class_names: Vec<Rc<str>>,
    /// The objects and strings read so far, which later items reference by index.
    references: Vec<Item>,
    objects: Vec<Object>,
    pending_objects: Vec<(usize, PendingItems)>,
}

impl Reader<'_> {
    /// Reads the remaining items of `pending_objects`, innermost object first, until every object is complete.
    fn read_pending_objects(&mut self) -> Result<(), Error> {
        while let Some((index, pending)) = self.pending_objects.pop() {
            let mut push_pending = |rest| self.pending_objects.push((index, rest));
            let item = match pending {
                PendingItems::Fields([]) | PendingItems::Elements(0, _) | PendingItems::Homogeneous(0, _) => continue,
                PendingItems::Fields([slot, rest @ ..]) => {
                    push_pending(PendingItems::Fields(rest));
                    self.read_item(*slot)?
                }
                PendingItems::Elements(count, slot) => {
                    push_pending(PendingItems::Elements(count - 1, slot));
                    self.read_item(slot)?
                }
                PendingItems::Homogeneous(count, class) => {
                    push_pending(PendingItems::Homogeneous(count - 1, class.clone()));
                    self.read_instance(class, Slot::Any)?
                }
            };
            self.objects[index].items.push(item);
        }
        Ok(())
    }

    /// Reads a scalar, or the start of an object.
    fn read_item(&mut self, slot: Slot) -> Result<Item, Error> {
        let (class, element_slot) = match slot {
            Slot::Scalar(scalar) => return self.read_scalar(scalar),
            Slot::Final(class) => (Some(class.into()), Slot::Any),
            Slot::Any => (self.read_class()?, Slot::Any),
            Slot::Strings => (self.read_class()?, Slot::Final("String")),
        };
        class.map_or(Ok(Item::Null), |class| self.read_instance(class, element_slot))
    }

    fn read_scalar(&mut self, scalar: Scalar) -> Result<Item, Error> {
        let input = &mut self.input;
        Ok(match scalar {
            Scalar::Boolean => Item::Boolean(input.read_byte()? == 1),
            Scalar::Byte => Item::Integer(input.read_byte()?.cast_signed().into()),
            Scalar::Short => Item::Integer(i16::from_be_bytes(input.read_fixed()?).into()),
            Scalar::Varint => Item::Integer(input.read_signed()?),
            Scalar::Float => Item::Float(f32::from_be_bytes(input.read_fixed()?)),
            Scalar::Double => Item::Double(f64::from_be_bytes(input.read_fixed()?)),
        })
    }

    /// Reads a class reference. Returns `None` for a null object.
    fn read_class(&mut self) -> Result<Option<Rc<str>>, Error> {
        match self.input.read_unsigned()? {
            0 => Ok(None),
            1 => self.read_named_class().map(Some),
            id => match classes::get_registered_class(id - 2, self.input.version) {
                Some(class) => Ok(Some(class.into())),
                None => Err(build_decode_error(format!("it uses the unsupported Kryo class id {}", id - 2))),
            },
        }
    }

    fn read_named_class(&mut self) -> Result<Rc<str>, Error> {
        let name_index = self.input.read_unsigned()?;
        if name_index == self.class_names.len() {
            let name = self.input.read_string()?;
            let class = classes::get_simple_name(&name).ok_or_else(|| build_unsupported_error(&name))?;
            self.class_names.push(class.into());
        }
        resolve_reference(&self.class_names, name_index)
    }

    /// Starts reading an instance of `class`. For a list, `element_slot` is the slot of its elements.
    fn read_instance(&mut self, class: Rc<str>, element_slot: Slot) -> Result<Item, Error> {
        let version = self.input.version;
        let layout = classes::get_layout(&class, version).ok_or_else(|| build_unsupported_error(&class))?;
        if let Layout::Boxed(scalar) = layout {
            return self.read_scalar(scalar);
        }
        match self.input.read_unsigned()? {
            0 => return Ok(Item::Null),
            1 => {}
            reference => return resolve_reference(&self.references, reference - 2),
        }
        let item = match layout {
            Layout::Boxed(scalar) => self.read_scalar(scalar)?,
            Layout::String => Item::Text(self.input.read_string()?.into()),
            Layout::Enum if version == Version::Kryo5 => return self.read_scalar(Scalar::Varint),
            Layout::Enum => self.read_scalar(Scalar::Varint)?,
            Layout::Bytes => {
                let length = self.input.read_length()?;
                self.input.read_bytes(length)?;
                self.add_object(class, Vec::new())
            }
            Layout::SqlDate => {
                let millis = i64::from_be_bytes(self.input.read_fixed()?);
                self.add_object(class, vec![Item::Integer(millis)])
            }
            Layout::PackedDate => self.read_packed_date()?,
            Layout::PackedDateTime => {
                let parts = vec![self.read_packed_date()?, self.read_packed_time()?];
                self.add_object(class, parts)
            }
            Layout::Fields(slots) => self.begin_object(class, PendingItems::Fields(slots)),
            Layout::Array(slot) => {
                let elements = PendingItems::Elements(self.input.read_length()?, slot);
                self.begin_object(class, elements)
            }
            Layout::List => {
                let elements = self.read_list_header(element_slot)?;
                self.begin_object(class, elements)
            }
        };
        self.references.push(item.clone());
        Ok(item)
    }

    fn read_list_header(&mut self, element_slot: Slot) -> Result<PendingItems, Error> {
        if self.input.version == Version::Kryo3 {
            return Ok(PendingItems::Elements(self.input.read_unsigned()?, element_slot));
        }
        let (is_homogeneous, length) = self.input.read_flag_and_length()?;
        if !is_homogeneous || length == 0 || !matches!(element_slot, Slot::Any) {
            return Ok(PendingItems::Elements(length, element_slot));
        }
        match (self.read_class()?, self.input.read_byte()?) {
            (Some(class), 0) => Ok(PendingItems::Homogeneous(length, class)),
            _ => Err(build_decode_error(format!("a list of {length} elements contains null"))),
        }
    }

    /// Reads a packed date into the fields that Kryo 3 would have written.
    fn read_packed_date(&mut self) -> Result<Item, Error> {
        let year = Item::Integer(self.input.read_unsigned()? as i64);
        let (month, day) = (self.read_scalar(Scalar::Byte)?, self.read_scalar(Scalar::Byte)?);
        Ok(self.add_object("LocalDate".into(), vec![day, month, year]))
    }

    /// Reads a packed hour, minute, second and nanosecond. The last non-zero part is stored bitwise inverted.
    fn read_packed_time(&mut self) -> Result<Item, Error> {
        let mut parts = [0; 4];
        for (position, part) in parts.iter_mut().enumerate() {
            *part = match position {
                3 => self.input.read_unsigned()? as i64,
                _ => self.input.read_byte()?.cast_signed().into(),
            };
            if *part < 0 {
                *part = !*part;
                break;
            }
        }
        let [hour, minute, second, nanosecond] = parts.map(Item::Integer);
        Ok(self.add_object("LocalTime".into(), vec![hour, minute, nanosecond, second]))
    }

    fn begin_object(&mut self, class: Rc<str>, pending: PendingItems) -> Item {
        self.pending_objects.push((self.objects.len(), pending));
        self.add_object(class, Vec::new())
    }

    fn add_object(&mut self, class: Rc<str>, items: Vec<Item>) -> Item {
        self.objects.push(Object { class, items });
        Item::Object(self.objects.len() - 1)
    }
}

fn resolve_reference<T: Clone>(list: &[T], index: usize) -> Result<T, Error> {
    let entry = list.get(index).cloned();
    entry.ok_or_else(|| build_decode_error(format!("back-reference {index} is outside 0..{}", list.len())))
}

pub(super) fn build_unsupported_error(class: &str) -> Error {
    build_decode_error(format!("it uses {class:.200}"))
}
