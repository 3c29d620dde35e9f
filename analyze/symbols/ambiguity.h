#include "archive/symbols/ambiguity.h"
