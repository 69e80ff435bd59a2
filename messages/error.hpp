// Every error that Troupe throws. The message names the cause, with the values involved.
#pragma once

#include <stdexcept>

namespace troupe {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A setting, flag or variable that cannot be used.
class ConfigError : public Error {
 public:
  using Error::Error;
};

// A pipeline that cannot run as written, found before any task starts.
class PlanError : public Error {
 public:
  using Error::Error;
};

// Thrown by an action whose job could not finish.
class JobError : public Error {
 public:
  using Error::Error;
};

// Thrown by Job::get() when the job was cancelled or timed out.
class Cancelled : public Error {
 public:
  using Error::Error;
};

// Throw this from a function to fail its job at once, with no further attempt.
class Fatal : public Error {
 public:
  using Error::Error;
};

// Bytes that do not match their checksum, or do not decode.
class DamagedData : public Error {
 public:
  using Error::Error;
};

}  // namespace troupe
