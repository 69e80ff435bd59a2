// Sorts the lines of a file by their bytes, into the part files of a new folder:  sort FILE FOLDER
#include <troupe/troupe.hpp>

int main(int argc, char** argv) {
  troupe::Context ctx{argc, argv};
  if (argc != 3) throw troupe::Error{"usage: sort FILE FOLDER [--troupe.help]"};
  ctx.text_file(argv[1], ctx.default_parallelism()).sort_by(std::identity{}).save_as_text_file(argv[2]);
}
