// Troupe: Spark Core for C++20, built from actors. This header has all that a program needs.
#pragma once

#include <troupe/messages/error.hpp>
#include <troupe/operators/context.hpp>
#include <troupe/operators/rdd.hpp>
#include <troupe/operators/split.hpp>
#include <troupe/operators/this_task.hpp>
