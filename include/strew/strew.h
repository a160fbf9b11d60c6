// Scatter, gather and segment reductions that give the same bits on any thread count, instruction
// set or device. This header brings in the whole C++ API.
#pragma once

#include <strew/bounds.h>
#include <strew/context.h>
#include <strew/dtype.h>
#include <strew/error.h>
#include <strew/groups.h>
#include <strew/operators.h>
#include <strew/plan.h>
#include <strew/scalar.h>
#include <strew/tensor.h>
