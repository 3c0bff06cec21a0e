//! Our own operators, as ONNX Runtime calls them on the CPU.

use ort::operator::{
    BoxedKernel, ComputeContext, KernelContext, Operator, OperatorDomain, OperatorInput, OperatorOutput,
};
use ort::value::TensorElementType::{Float32, Int64};
use ort::value::{PrimitiveTensorElementType, ValueRef};

use super::product::Product;
use super::program::{Plan, Step};
use crate::kernel::simd;

/// The domain of our own operators.
pub(super) const OWN_DOMAIN: &str = "entrotree";

pub(super) const ROWS: &str = "FusedRows";
/// The attribute that holds its steps.
pub(super) const STEPS: &str = "steps";
pub(super) const SPARSE: &str = "AddSparseProduct";
pub(super) const STACKS: &str = "StackProduct";
/// The attribute that says that its left factor is stored transposed.
pub(super) const TRANSPOSED: &str = "transposed";

pub fn operators() -> ort::Result<OperatorDomain> {
    OperatorDomain::new(OWN_DOMAIN)?.add(FusedRows)?.add(StackProduct)?.add(AddSparseProduct)
}

fn present<T>(value: ort::Result<Option<T>>) -> ort::Result<T> {
    value?.ok_or_else(|| ort::Error::new("an operand is missing"))
}

/// The inputs of one call.
struct Inputs<'a>(Vec<Option<ValueRef<'a>>>);

/// A tensor's shape and elements.
type Array<'a, T> = (&'a [i64], &'a [T]);

impl<'a> Inputs<'a> {
    fn new(context: &'a ComputeContext) -> ort::Result<Self> {
        (0..context.num_inputs()?).map(|place| context.input(place)).collect::<Result<_, _>>().map(Self)
    }

    fn optional<T: PrimitiveTensorElementType>(&self, place: usize) -> ort::Result<Option<Array<'_, T>>> {
        let array = self.0.get(place).and_then(Option::as_ref).map(|value| value.try_extract_tensor()).transpose()?;
        Ok(array.map(|(shape, elements)| (&**shape, elements)))
    }

    fn get<T: PrimitiveTensorElementType>(&self, place: usize) -> ort::Result<Array<'_, T>> {
        present(self.optional(place))
    }
}

/// A run of operators that work row by row.
struct FusedRows;

impl Operator for FusedRows {
    type Kernel<'a> = BoxedKernel<'a>;

    fn name(&self) -> &str {
        ROWS
    }

    fn inputs(&self) -> impl IntoIterator<Item = OperatorInput> {
        [OperatorInput::variadic(1).homogenous(Float32)]
    }

    fn outputs(&self) -> impl IntoIterator<Item = OperatorOutput> {
        [OperatorOutput::variadic(1).homogenous(Float32)]
    }

    fn create_kernel<'a>(&self, context: &KernelContext<'a>) -> ort::Result<BoxedKernel<'a>> {
        let steps: Vec<Step> =
            present(Ok(context.get::<String>(STEPS).and_then(|text| serde_json::from_str(&text).ok())))?;
        let mut scratch = Vec::new();
        Ok(Box::new(move |context: &ComputeContext| {
            let values = Inputs::new(context)?;
            let inputs = (0..values.0.len()).map(|place| values.get::<f32>(place));
            let (shapes, inputs): (Vec<_>, Vec<_>) = inputs.collect::<ort::Result<_>>()?;
            let size = |shape: &[i64]| {
                let (width, rows) = shape.split_last().unwrap_or((&1, &[]));
                [rows.iter().product(), *width].map(|length| length as usize)
            };
            let mut shape = present(Ok(shapes.iter().max_by_key(|shape| size(shape)[0])))?.to_vec();
            let plan = Plan::new(&steps, size(&shape)[0], shapes.iter().map(|shape| size(shape)));
            let output = |place: usize| {
                shape.pop();
                shape.push(plan.width(inputs.len() + place) as i64);
                present(context.output(place, &shape[..]))
            };
            let mut values = (0..context.num_outputs()?).map(output).collect::<ort::Result<Vec<_>>>()?;
            let outputs = values.iter_mut().map(|value| Ok(value.try_extract_tensor_mut::<f32>()?.1));
            plan.run(&inputs, outputs.collect::<ort::Result<_>>()?, &mut scratch);
            Ok(())
        }))
    }
}

/// The products of two stacks' matrices. With `picks`, these say which right factor each left one takes. With
/// `segments` and a `base`, each product is added to the row of the base that its segment says.
struct StackProduct;

impl Operator for StackProduct {
    type Kernel<'a> = BoxedKernel<'a>;

    fn name(&self) -> &str {
        STACKS
    }

    fn inputs(&self) -> impl IntoIterator<Item = OperatorInput> {
        let factors = [Float32, Float32].map(OperatorInput::required);
        factors.into_iter().chain([Int64, Int64, Float32].map(OperatorInput::optional))
    }

    fn outputs(&self) -> impl IntoIterator<Item = OperatorOutput> {
        [OperatorOutput::required(Float32)]
    }

    fn create_kernel<'a>(&self, context: &KernelContext<'a>) -> ort::Result<BoxedKernel<'a>> {
        let transposed = context.get::<i64>(TRANSPOSED).is_some();
        Ok(Box::new(move |context: &ComputeContext| {
            let inputs = Inputs::new(context)?;
            let ((shape, left), (other, right)) = (inputs.get::<f32>(0)?, inputs.get::<f32>(1)?);
            let (picks, segments, base) = (inputs.optional::<i64>(2)?, inputs.optional(3)?, inputs.optional(4)?);
            let lengths = [shape[1 + usize::from(transposed)], other[1], other[2]];
            let shape = base.map_or_else(|| vec![shape[0], lengths[0], lengths[2]], |base| base.0.to_vec());
            let mut output = present(context.output(0, shape))?;
            let out = output.try_extract_tensor_mut::<f32>()?.1;
            base.inspect(|base| out.copy_from_slice(base.1));
            let [rows, inner, columns] = lengths.map(|length| length as usize);
            let product = Product { rows, inner, columns, transposed, adds: base.is_some() };
            for (place, left) in left.chunks(rows * inner).enumerate() {
                let [pick, segment] = [picks, segments].map(|list| list.map_or(place, |list| list.1[place] as usize));
                let right = &right[pick * inner * columns..][..inner * columns];
                product.compute(left, right, &mut out[segment * rows * columns..][..rows * columns]);
            }
            Ok(())
        }))
    }
}

/// A base plus the product of a sparse matrix with another. The sparse one has its entries' rows; their columns, unless
/// these count up from 0; and their values, unless these are 1.
struct AddSparseProduct;

impl Operator for AddSparseProduct {
    type Kernel<'a> = BoxedKernel<'a>;

    fn name(&self) -> &str {
        SPARSE
    }

    fn inputs(&self) -> impl IntoIterator<Item = OperatorInput> {
        let required = [Float32, Float32, Int64].map(OperatorInput::required);
        required.into_iter().chain([Int64, Float32].map(OperatorInput::optional))
    }

    fn outputs(&self) -> impl IntoIterator<Item = OperatorOutput> {
        [OperatorOutput::required(Float32)]
    }

    fn create_kernel<'a>(&self, _: &KernelContext<'a>) -> ort::Result<BoxedKernel<'a>> {
        Ok(Box::new(|context: &ComputeContext| {
            let inputs = Inputs::new(context)?;
            let ((shape, base), (_, matrix), (_, rows)) = (inputs.get(0)?, inputs.get(1)?, inputs.get::<i64>(2)?);
            let (columns, values) = (inputs.optional::<i64>(3)?, inputs.optional(4)?);
            let mut output = present(context.output(0, shape))?;
            let (sums, width) = (output.try_extract_tensor_mut::<f32>()?.1, shape[1] as usize);
            sums.copy_from_slice(base);
            simd::widest(
                #[inline(always)]
                || {
                    for (entry, &row) in rows.iter().enumerate() {
                        let column = columns.map_or(entry, |columns| columns.1[entry] as usize);
                        let (sums, terms) =
                            (&mut sums[row as usize * width..][..width], &matrix[column * width..][..width]);
                        add_multiple(sums, terms, values.map_or(1.0, |values| values.1[entry]));
                    }
                },
            );
            Ok(())
        }))
    }
}

/// Rows are short, so this goes in fixed pieces where a general loop would mostly run its scalar tail.
#[inline(always)]
fn add_multiple(sums: &mut [f32], terms: &[f32], factor: f32) {
    let ((sums, sums_left), (terms, terms_left)) = (sums.as_chunks_mut::<8>(), terms.as_chunks::<8>());
    for (sums, terms) in sums.iter_mut().zip(terms) {
        *sums = std::array::from_fn(|lane| sums[lane] + terms[lane] * factor);
    }
    sums_left.iter_mut().zip(terms_left).for_each(|(sum, term)| *sum += term * factor);
}
