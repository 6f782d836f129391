//! What an MJCF file says once for all its elements: the compiler's options and the default classes.

use std::collections::HashMap;
use std::f64::consts::PI;

use nalgebra::{Matrix3, Quaternion, Rotation3, UnitQuaternion, Vector3};

use crate::file::robot::Frame;
use crate::file::xml::{Cursor, Element};

const MAIN: &str = "main";

pub struct Settings<'a> {
    /// The unit of angles, in rad.
    pub angle: f64,
    /// Whether a body's mass is that of its geoms. Default: if it states none.
    pub weighs_geoms: Option<bool>,
    /// Each mesh's file and scale.
    pub meshes: HashMap<String, (String, [f64; 3])>,
    euler: String,
    /// Each class's parent and elements.
    classes: HashMap<String, (Option<String>, Vec<Element<'a>>)>,
}

/// An element with those that give its defaults, the nearest first.
pub struct Styled<'a> {
    pub own: Element<'a>,
    defaults: Vec<Element<'a>>,
}

impl<'a> Styled<'a> {
    pub fn plain(element: &Element<'a>) -> Self {
        Self { own: element.clone(), defaults: Vec::new() }
    }

    /// The nearest element that has one of these attributes.
    fn with_any(&self, keys: &[&str]) -> &Element<'a> {
        let has = |element: &&Element| keys.iter().any(|key| element.text(key) != Ok(None));
        [&self.own].into_iter().chain(&self.defaults).find(has).unwrap_or(&self.own)
    }

    pub fn text(&self, key: &str) -> Result<Option<String>, String> {
        self.with_any(&[key]).text(key)
    }

    pub fn number(&self, key: &str) -> Result<Option<f64>, String> {
        self.with_any(&[key]).number(key)
    }

    pub fn numbers<const N: usize>(&self, key: &str) -> Result<Option<[f64; N]>, String> {
        self.with_any(&[key]).numbers(key)
    }
}

impl<'a> Settings<'a> {
    pub fn read(text: &'a str) -> Result<Self, String> {
        let mut settings = Self {
            angle: PI / 180.0,
            weighs_geoms: None,
            meshes: HashMap::new(),
            euler: "xyz".into(),
            classes: HashMap::from([(MAIN.into(), (None, Vec::new()))]),
        };
        let (mut cursor, mut folder, mut meshes) = (Cursor::new(text), None, Vec::new());
        let root = cursor.root()?;
        while let Some(section) = cursor.child_of(&root)? {
            match section.name() {
                "compiler" => {
                    settings.compiler(&section)?;
                    folder = section.text("meshdir")?.or(section.text("assetdir")?).or(folder);
                }
                "default" => settings.class(&mut cursor, &section, None)?,
                "asset" => {
                    while let Some(asset) = cursor.child_of(&section)? {
                        meshes.extend((asset.name() == "mesh").then_some(asset));
                    }
                }
                _ => {}
            }
        }
        for mesh in meshes {
            let Some(file) = mesh.text("file")? else { continue };
            let stem =
                std::path::Path::new(&file).file_stem().unwrap_or_default().to_string_lossy();
            let name = mesh.text("name")?.unwrap_or(stem.into());
            let scale = settings.styled(&mesh, None)?.numbers("scale")?.unwrap_or([1.0; 3]);
            let path = folder.as_ref().map_or(file.clone(), |folder| format!("{folder}/{file}"));
            settings.meshes.insert(name, (path, scale));
        }
        Ok(settings)
    }

    fn compiler(&mut self, compiler: &Element) -> Result<(), String> {
        if compiler.text("angle")?.is_some_and(|unit| unit == "radian") {
            self.angle = 1.0;
        }
        if compiler.number("settotalmass")?.is_some_and(|mass| mass > 0.0) {
            return Err(compiler.flaw("has settotalmass, which is not read"));
        }
        self.weighs_geoms =
            compiler.text("inertiafromgeom")?.map_or(self.weighs_geoms, |x| x.parse().ok());
        self.euler = compiler.text("eulerseq")?.unwrap_or(self.euler.clone());
        let is_axis = |letter: char| "xyzXYZ".contains(letter);
        match self.euler.len() == 3 && self.euler.chars().all(is_axis) {
            true => Ok(()),
            false => Err(compiler.flaw("has an eulerseq that is not three of x, y and z")),
        }
    }

    fn class(
        &mut self,
        cursor: &mut Cursor<'a>,
        class: &Element,
        parent: Option<&str>,
    ) -> Result<(), String> {
        let name = if parent.is_some() { class.required_text("class")? } else { MAIN.into() };
        if parent.is_some() && self.classes.contains_key(&name) {
            return Err(class.flaw(format!("has the class \"{name}\" a second time")));
        }
        self.classes.entry(name.clone()).or_default().0 = parent.map(String::from);
        while let Some(child) = cursor.child_of(class)? {
            match child.name() {
                "default" => self.class(cursor, &child, Some(&name))?,
                _ => self.classes.entry(name.clone()).or_default().1.push(child),
            }
        }
        Ok(())
    }

    /// An element with the defaults of its own class, or else of the one that it inherits.
    pub fn styled(&self, own: &Element<'a>, inherited: Option<&str>) -> Result<Styled<'a>, String> {
        let mut class = Some(own.text("class")?.unwrap_or(inherited.unwrap_or(MAIN).into()));
        let mut defaults = Vec::new();
        while let Some(name) = class {
            let unknown = || own.flaw(format!("has the class \"{name}\", which is not defined"));
            let (parent, elements) = self.classes.get(&name).ok_or_else(unknown)?;
            defaults.extend(elements.iter().filter(|other| other.name() == own.name()).cloned());
            class = parent.clone();
        }
        Ok(Styled { own: own.clone(), defaults })
    }

    /// An element's position and orientation, in whichever way that is given.
    pub fn frame(&self, element: &Styled) -> Result<Frame, String> {
        let turned = element.with_any(&["quat", "axisangle", "euler", "xyaxes", "zaxis"]);
        let rotation = if let Some([w, x, y, z]) = turned.numbers("quat")? {
            UnitQuaternion::from_quaternion(Quaternion::new(w, x, y, z)).into()
        } else if let Some([x, y, z, angle]) = turned.numbers("axisangle")? {
            Rotation3::new(Vector3::new(x, y, z).normalize() * angle * self.angle)
        } else if let Some(angles) = turned.numbers::<3>("euler")? {
            self.euler.chars().zip(angles).fold(Rotation3::identity(), |so_far, (letter, angle)| {
                let axis = "xyz".find(letter.to_ascii_lowercase()).unwrap_or(0);
                let turn = Rotation3::new(Vector3::ith(axis, angle * self.angle));
                if letter.is_lowercase() { so_far * turn } else { turn * so_far }
            })
        } else if let Some(both) = turned.numbers::<6>("xyaxes")? {
            let x = Vector3::from_row_slice(&both[..3]).normalize();
            let z = x.cross(&Vector3::from_row_slice(&both[3..])).normalize();
            Rotation3::from_matrix_unchecked(Matrix3::from_columns(&[x, z.cross(&x), z]))
        } else {
            turned.numbers("zaxis")?.map_or(Rotation3::identity(), |z| towards(z.into()))
        };
        Ok(Frame { position: element.numbers("pos")?.unwrap_or([0.0; 3]).into(), rotation })
    }
}

/// The least rotation that takes z to a direction.
pub fn towards(direction: Vector3<f64>) -> Rotation3<f64> {
    Rotation3::rotation_between(&Vector3::z(), &direction)
        .unwrap_or_else(|| Rotation3::new(Vector3::x() * PI))
}
