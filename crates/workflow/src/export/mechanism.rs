//! Writing an identified mechanism as URDF or MJCF.

use std::any::Any;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use cotangent::smm::read_description;
use cotangent::{Dynamics, Model, Persist};

use super::Format;
use crate::error::Error;
use crate::learner::Trainable;
use crate::output::{Form, Guard};
use crate::paths::{portable, relative};
use crate::trained::Trained;

/// The most triangles that MuJoCo takes from an STL file.
const MOST_TRIANGLES: u64 = 200_000;

impl<M: Trainable> Trained<M> {
    pub(super) fn export_mechanism(
        &self,
        path: &Path,
        format: Format,
        guard: &Guard,
    ) -> Result<(), Error> {
        let name = if format == Format::Urdf { "URDF" } else { "MJCF" };
        let members = (&self.model as &dyn Any)
            .downcast_ref::<Model>()
            .map(Model::members)
            .unwrap_or_default();
        let Some((model, smm)) = members.first().and_then(|model| Some((model, model.as_smm()?)))
        else {
            let cause =
                format!("a model of kind {} has no links to write as {name}", self.model.kind());
            return Err(Error::input(cause)
                .help("fit one with a prior, as `cotangent init --urdf FILE` proposes"));
        };
        let files =
            self.config_folders().into_iter().flat_map(|folder| model.config().files(&folder));
        let file = files.into_iter().find(|file| file.is_file());
        let prior = match (self.record.as_ref().ok().and_then(|record| record.prior.clone()), &file)
        {
            (Some(text), _) => Some(text),
            (None, Some(file)) => Some(read_description(file)?),
            (None, None) => {
                match &smm.config().urdf {
                    Some(urdf) => {
                        return Err(Error::input(format!("the model's prior, {urdf}, cannot be found"))
                        .help("export from the model's directory, or put the file back beside the config"));
                    }
                    None => None,
                }
            }
        };

        let claim = guard
            .claim(path, Form::unmarked(if format == Format::Urdf { "urdf" } else { "mjcf" }))?;
        let actuator = model.blueprint().machine(0).config.actuator;
        let identified = smm.identified(model.machine(), &actuator, prior.as_deref())?;
        let written = if format == Format::Urdf {
            identified.urdf()
        } else {
            let locate = |mesh: &str| {
                let found = find_mesh(mesh, file.as_ref()?.parent()?)?;
                let way = relative(path.parent()?, found.parent()?);
                Some(portable(&way.join(found.file_name()?)))
            };
            identified.mjcf(&locate, &self.ranges()?.map(|ranges| ranges.state).unwrap_or_default())
        };
        claim.write(written.text.as_bytes())?;
        tracing::info!("wrote {}", path.display());
        written.remarks.iter().for_each(|remark| tracing::info!("{remark}"));
        if members.len() > 1 {
            tracing::warn!("the file holds the first of the ensemble's {} members", members.len());
        }
        if !written.left_out.is_empty() {
            let advice = if format == Format::Urdf { "; --format mjcf holds more" } else { "" };
            tracing::warn!("{name} cannot hold {}{advice}", written.left_out.join(", "));
        }
        Ok(())
    }
}

/// The file of a mesh that a prior in `folder` names, if MuJoCo can read it. A ROS package is looked
/// for in the folders above.
fn find_mesh(mesh: &str, folder: &Path) -> Option<PathBuf> {
    let places: Vec<_> = match mesh.strip_prefix("package://") {
        Some(named) => {
            let inside = named.split_once('/')?.1;
            let folder = std::path::absolute(Path::new(".").join(folder)).ok()?;
            folder.ancestors().flat_map(|above| [above.join(named), above.join(inside)]).collect()
        }
        None => vec![folder.join(mesh.trim_start_matches("file://"))],
    };
    let found = places.into_iter().find(|place| place.is_file())?;
    match &*found.extension()?.to_string_lossy().to_lowercase() {
        "obj" => Some(found),
        "stl" => is_binary_stl(&found)?.then_some(found),
        _ => None,
    }
}

fn is_binary_stl(path: &Path) -> Option<bool> {
    let (mut file, mut header) = (File::open(path).ok()?, [0; 84]);
    file.read_exact(&mut header).ok()?;
    let triangles = u64::from(u32::from_le_bytes(*header.last_chunk()?));
    Some(
        (4..=MOST_TRIANGLES).contains(&triangles)
            && file.metadata().ok()?.len() == 84 + 50 * triangles,
    )
}
