// strew._core, the compiled part of the package.
#include "arguments.h"
#include "dlpack.h"
#include "groups.h"
#include "numpy.h"
#include "operators.h"
#include "planning.h"
#include "xla/bindings.h"

NB_MODULE(_core, module) {
  namespace python = strew::python;

  // A daemon thread or an extension that is torn down late may hold a Plan past our own exit.
  nanobind::set_leak_warnings(false);
  // nanobind would see a std::invalid_argument, and raise ValueError.
  nanobind::register_exception_translator([](const std::exception_ptr& thrown, void* /*state*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const strew::TypeError& error) {
      PyErr_SetString(PyExc_TypeError, error.what());
    }
  });
  python::numpy::initialize();
  python::bind_operators(module);
  python::bind_groups(module);
  python::bind_planning(module);
  python::dlpack::bind_device_array(module);
  python::xla::bind(module);

  module.attr("__version__") = STREW_VERSION;
  module.def("get_num_threads", &strew::get_num_threads,
             "Return the most CPU threads that a call uses: at first STREW_NUM_THREADS, else\n"
             "OMP_NUM_THREADS, else the number of CPUs that this process may use.");
  module.def(
      "set_num_threads",
      [](nanobind::handle n) {
        strew::set_num_threads(python::to_int(n, {"set_num_threads", "n"}));
      },
      nanobind::arg("n").none(),
      "Set the most CPU threads that a call uses, for the whole process.\n\n"
      "It may exceed the number of CPUs, and never changes a result.");
  module.def(
      "get_isa", [] { return python::to_str(name(strew::widest_isa())); },
      "Return the widest instruction set that this CPU has and STREW_ISA allows.");
}
